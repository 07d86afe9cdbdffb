#!/usr/bin/env bash
# Runs every test, and then lists those that were skipped for lack of a program.
set -euo pipefail
SKIPPED_TESTS=$(mktemp)
export SKIPPED_TESTS
trap 'sort "$SKIPPED_TESTS"; rm "$SKIPPED_TESTS"' EXIT
go test -timeout 40m "$@" ./...
