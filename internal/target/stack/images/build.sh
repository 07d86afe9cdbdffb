#!/usr/bin/env bash
# Makes stand-ins for the official postgres, redis and nginx images from Debian's
# packages, for a machine that reaches no registry. They take the same variables
# and commands as far as the stack uses them. Needs root, debootstrap and Docker.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

if docker image inspect fptload-postgres fptload-redis fptload-nginx >/dev/null 2>&1; then
  echo "the stand-in images are there; remove one with docker rmi to make them again"
  exit 0
fi
if [ "$(id -u)" != 0 ] || ! command -v debootstrap >/dev/null; then
  echo "the stand-in images need root and debootstrap (apt-get install debootstrap);" \
    "without them the official images are pulled" >&2
  exit 1
fi

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root
echo "installing Debian's postgresql, redis-server and nginx into an image (a few minutes)"
debootstrap --variant=minbase --include=postgresql,redis-server,nginx-light \
  bookworm "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >"$work/log" 2>&1 ||
  { tail -n 20 "$work/log" >&2; exit 1; }
rm -rf "$root"/var/cache/apt "$root"/var/lib/apt/lists "$root"/usr/share/{doc,locale,man} "$root"/var/lib/postgresql/*
install -m 755 "$here/postgres-entrypoint.sh" "$root/usr/local/bin/"

path=$(cd "$root" && echo usr/lib/postgresql/*/bin)
tar -C "$root" -c . |
  docker import --change "ENV PATH=/$path:/usr/local/bin:/usr/sbin:/usr/bin" - fptload-debian >/dev/null

# derive TAG LINE... builds an image from fptload-debian with these Dockerfile lines.
derive() {
  local tag=$1
  shift
  if ! printf '%s\n' 'FROM fptload-debian' "$@" | docker build --quiet --tag "$tag" - >"$work/log" 2>&1; then
    cat "$work/log" >&2
    exit 1
  fi
}
derive fptload-postgres 'USER postgres' 'ENV PGDATA=/var/lib/postgresql/data' 'STOPSIGNAL SIGINT' \
  'ENTRYPOINT ["postgres-entrypoint.sh"]' 'CMD ["postgres"]'
derive fptload-redis 'USER redis' 'WORKDIR /var/lib/redis' 'CMD ["redis-server", "--protected-mode", "no"]'
derive fptload-nginx 'STOPSIGNAL SIGQUIT' 'CMD ["nginx", "-g", "daemon off;"]'
echo "made fptload-postgres, fptload-redis and fptload-nginx"
