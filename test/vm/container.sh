#!/usr/bin/env bash
# container.sh NAME ARCHIVE ARGS... builds the image localhost/NAME:local into an archive. The rest is for `buildah build`.
set -euo pipefail
name=$1 archive=$2
shift 2
store=$(mktemp -d)
trap 'rm -rf "$store"' EXIT
buildah --storage-driver vfs --root "$store/root" --runroot "$store/run" build --quiet --isolation chroot --pull=never \
	--tag "docker-archive:$archive:localhost/$name:local" "$@" >/dev/null
