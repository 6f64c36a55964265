# shellcheck shell=bash
# A throwaway PostgreSQL on a free loopback port.

postgres_data=

# PostgreSQL refuses to run as root.
postgres_tool() {
  local bins=(/usr/lib/postgresql/*/bin) as=()
  [ "$(id -u)" != 0 ] || as=(runuser -u postgres --)
  (cd / && "${as[@]}" "${bins[-1]}/$1" "${@:2}")
}

start_postgres() {
  postgres_data=$(mktemp -d /tmp/dibs-postgres.XXXXXX)
  [ "$(id -u)" != 0 ] || chown postgres "$postgres_data"
  postgres_tool initdb --pgdata "$postgres_data" --username dibs --auth trust --encoding UTF8 --no-sync >/dev/null
  local port
  for port in {55440..55449}; do
    if postgres_tool pg_ctl start --silent --wait --pgdata "$postgres_data" --log "$postgres_data/log" \
      --options "-p $port -k $postgres_data -c listen_addresses=127.0.0.1 -c fsync=off -c max_connections=300"; then
      export DIBS_TEST_DATABASE_URL="postgres://dibs@127.0.0.1:$port/postgres?sslmode=disable"
      return
    fi
  done
  cat "$postgres_data/log"
  return 1
}

stop_postgres() {
  [ -n "$postgres_data" ] || return 0
  postgres_tool pg_ctl stop --silent --mode immediate --pgdata "$postgres_data" || true
  rm -rf "$postgres_data"
}
