#!/usr/bin/env bash
# sandbox.sh COMMAND...: runs COMMAND with DATABASE_URL and LOCKED_URL set to temporary servers, which
# listen on Unix sockets only. order_service, lockedctl, initdb and pg_ctl must be on PATH.
set -euo pipefail

# Not under TMPDIR: the path of a Unix socket must be short.
directory=$(mktemp -d /tmp/order-service-XXXXXX)

# PostgreSQL refuses to run as root, so root runs it as `nobody`.
launcher=(env --chdir="$directory")
if [[ $EUID -eq 0 ]]; then
    chown nobody "$directory"
    launcher+=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi

remove_postgres() {
    [[ ! -e $directory/data/postmaster.pid ]] ||
        "${launcher[@]}" pg_ctl stop --silent -D data --mode immediate
    rm -rf "$directory"
}
trap remove_postgres EXIT

"${launcher[@]}" initdb -D data -U orders -A trust --no-sync --no-locale >/dev/null
"${launcher[@]}" pg_ctl start --silent -D data -l log -o "-F -h '' -p 5432 -k $directory" ||
    { cat "$directory/log" >&2 && exit 1; }
export DATABASE_URL="postgresql:///postgres?user=orders&host=$directory&port=5432"
order_service --create-schema

# COMMAND runs in the background so that this script can relay a signal, and stop PostgreSQL last.
lockedctl sandbox -- "$@" &
trap 'kill $! 2>/dev/null || true' INT TERM HUP
while kill -0 $! 2>/dev/null; do
    wait $! || true
done
wait $!
