#!/usr/bin/env bash
# Fuzzes each target in turn for $1. A failing input is saved under its package's testdata, where it stays as a test.
set -euo pipefail
git grep -Eo '^func Fuzz\w+' -- '*_test.go' | while IFS=: read -r file func; do
  go test "./$(dirname "$file")" -run '^$' -fuzz "^${func#func }\$" -fuzztime "$1" -fuzzminimizetime 1s </dev/null
done
