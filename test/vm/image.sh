#!/usr/bin/env bash
# Builds what the guests boot, in the directory given: root.img, a kernel from each suite of Debian,
# and one for arm64. It takes packages from the mirror that this machine's apt uses, and keeps what it finds done.
set -euo pipefail
out=$1
here=$(dirname "$(realpath "$0")")
suite=bookworm
packages=systemd-sysv,udev,dbus,procps,jq,redis-server,tuned,polkitd
kernel_suites=(bullseye bookworm trixie trixie-backports)

mirror=$("$here/mirror.sh")
mkdir -p "$out"
work=$(mktemp -d "$out/work.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT

for each in "${kernel_suites[@]}"; do
	"$here/kernel.sh" "$each" amd64 "$out/vmlinuz-$each" || echo "no kernel from $each" >&2
done
"$here/kernel.sh" "$suite" arm64 "$out/vmlinuz-arm64"

if [ ! -e "$out/root.img" ]; then
	mmdebstrap --quiet --variant=apt --architectures=amd64 --include="$packages" \
		--dpkgopt=force-unsafe-io --setup-hook='apt-config dump | grep -E "^Acquire::(Check-|https?::)" >"$1/etc/apt/apt.conf.d/50host" || true' \
		"$suite" "$work/root" "deb $mirror $suite main"
	cp "$here/guest.service" "$work/root/etc/systemd/system/"
	# Tests start the services that they use.
	systemctl --quiet --root "$work/root" disable redis-server tuned
	mke2fs -q -t ext4 -d "$work/root" "$work/root.img" 2G
	mv "$work/root.img" "$out/root.img"
fi
