#!/usr/bin/env bash
# kernel.sh SUITE ARCH FILE fetches the cloud kernel of a suite of Debian, unless the file exists.
# Such kernels have NVMe and ext4 built in, so they boot with no modules and no initrd.
# Containers need one module, which goes to FILE.overlay.
set -euo pipefail
suite=$1 arch=$2 kernel=$(realpath -m "$3")
[ -e "$kernel" ] && exit

mirror=$("$(dirname "$0")/mirror.sh")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$(dirname "$kernel")"
cd "$work"
echo "deb [arch=$arch signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >sources.list
apt=(-qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$PWD/lists"
	-o Dir::State::Status=/dev/null -o Dir::Cache="$PWD" -o APT::Sandbox::User=root
	-o APT::Architecture="$arch" -o APT::Architectures="$arch")
apt-get "${apt[@]}" update --error-on=any
# Follow the metapackage to those that hold the kernel, which newer suites split up.
apt-cache "${apt[@]}" depends --recurse --important "linux-image-cloud-$arch" |
	grep -E "^linux-(binary|image|modules)-[0-9].*-$arch$" | xargs apt-get "${apt[@]}" download
for package in ./*.deb; do dpkg-deb --extract "$package" files; done
xz --decompress --force --stdout "$(find files -name 'overlay.ko*' -print -quit)" >"$kernel.overlay"
mv "$(find files -type f -name 'vmlinuz*' -print -quit)" "$kernel"
