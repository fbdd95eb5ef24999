#!/usr/bin/env bash
# Builds the last release from this repository's history, for the tests of upgrades. It puts
# released.deb and released.rpm in the directory given, unless they are there.
set -euo pipefail
release=a999a8e
out=$(realpath "$1")
[ -e "$out/released.rpm" ] && exit

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet --shared --no-checkout "$(git rev-parse --git-common-dir)" "$work"
git -C "$work" checkout --quiet --detach "$release"
"$work/packaging/build.sh" amd64
for format in deb rpm; do mv "$work"/dist/*."$format" "$out/released.$format"; done
