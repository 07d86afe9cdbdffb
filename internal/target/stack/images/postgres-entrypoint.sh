#!/usr/bin/env bash
# Makes the cluster on the first start, with POSTGRES_PASSWORD for the user postgres.
set -euo pipefail
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  initdb --no-sync --encoding=UTF8 --auth=scram-sha-256 --pwfile=<(printf '%s\n' "$POSTGRES_PASSWORD") >/dev/null
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
  echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
fi
exec "$@"
