#!/usr/bin/env bash
# Builds what the guests boot, in the directory given: root.img, a kernel from each suite of Debian,
# and one for arm64. It takes packages from the mirror that this machine's apt uses, and keeps what it finds done.
set -euo pipefail
out=$1
here=$(dirname "$(realpath "$0")")
suite=bookworm
packages=systemd-sysv,udev,dbus,procps,jq,redis-server,tuned,polkitd
kernel_suites=(bullseye bookworm trixie trixie-backports)

# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
[ -n "$mirror" ] || { echo "apt knows no Debian mirror: run 'apt-get update' on Debian" >&2; exit 1; }
mkdir -p "$out"
work=$(mktemp -d "$out/work.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT

# Cloud kernels have NVMe and ext4 built in, so they boot with no modules and no initrd.
fetch_kernel() (
	from=$1 arch=$2 kernel=$out/vmlinuz-$3
	[ -e "$kernel" ] && exit
	mkdir -p "$work/$3/lists/partial" && cd "$work/$3" || exit
	echo "deb [arch=$arch signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $from main" >sources.list
	apt=(-qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$PWD/lists"
		-o Dir::State::Status=/dev/null -o Dir::Cache="$PWD" -o APT::Sandbox::User=root
		-o APT::Architecture="$arch" -o APT::Architectures="$arch")
	apt-get "${apt[@]}" update --error-on=any || exit
	# Follow the metapackage to the one that holds the kernel: linux-image-VERSION or linux-binary-VERSION.
	name=$(apt-cache "${apt[@]}" depends --recurse --important "linux-image-cloud-$arch" |
		grep -E '^linux-(binary|image)-[0-9]' | sort | sed -n 1p)
	apt-get "${apt[@]}" download "$name" && dpkg-deb --extract ./*.deb files &&
		mv "$(find files -type f -name 'vmlinuz*' -print -quit)" "$kernel"
)

for each in "${kernel_suites[@]}"; do
	fetch_kernel "$each" amd64 "$each" || echo "no kernel from $each" >&2
done
fetch_kernel "$suite" arm64 arm64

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
