#!/usr/bin/env bash
# Runs every test, printing one line for each package, and the output of the tests that failed or were skipped.
set -euo pipefail
exec go test -timeout 40m "$@" ./...
