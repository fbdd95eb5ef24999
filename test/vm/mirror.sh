#!/usr/bin/env bash
# Prints the Debian mirror that this machine's apt uses.
set -euo pipefail
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
[ -n "$mirror" ] || { echo "apt knows no Debian mirror: run 'apt-get update' on Debian" >&2; exit 1; }
echo "$mirror"
