#!/usr/bin/env bash
# Usage: test.sh 'MODULE…' [FLAG…]
# Runs every test of those modules, and then lists the tests that were skipped for lack of a program.
set -euo pipefail
modules=$1
shift

SKIPPED_TESTS=$(mktemp)
export SKIPPED_TESTS
trap 'sort "$SKIPPED_TESTS"; rm "$SKIPPED_TESTS"' EXIT

race=
if [[ " $* " == *" -race "* ]]; then
  race=-race
fi

status=0
for module in $modules; do
  # Compile on every core first, because -p 1 below would also compile one package at a time.
  go -C "$module" list -test -export $race ./... >/dev/null
  # One package at a time: many tests run servers on real clocks, and a small machine has no room for two.
  # Vet is left to `make lint`.
  go -C "$module" test -vet=off -p 1 -timeout 15m "$@" ./... || status=$?
done
# On Linux, the tag portable builds the read path of the other systems.
go test -vet=off -tags portable "$@" ./internal/wire/client || status=$?
exit "$status"
