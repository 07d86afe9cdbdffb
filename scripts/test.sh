#!/usr/bin/env bash
# Runs every test, and then lists those that were skipped for lack of a program.
set -euo pipefail
SKIPPED_TESTS=$(mktemp)
export SKIPPED_TESTS
trap 'sort "$SKIPPED_TESTS"; rm "$SKIPPED_TESTS"' EXIT
# One package at a time: many tests run servers on real clocks, and a small machine has no room for two.
go test -p 1 -timeout 15m "$@" ./...
