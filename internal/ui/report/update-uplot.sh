#!/usr/bin/env bash
# Copies uPlot and its licence from its npm package, so that building phased needs no Node.js.
set -euo pipefail
version=1.6.32
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -xf "$work/$(npm pack --silent --prefer-offline --pack-destination "$work" "uplot@$version")" -C "$work"
install -m 644 "$work"/package/{LICENSE,dist/uPlot.iife.min.js,dist/uPlot.min.css} "$(dirname "$0")/uplot"
