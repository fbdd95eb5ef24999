#!/usr/bin/env bash
# Builds what the guests boot, in the directory given: root.img, a kernel from each suite of Debian,
# and one for arm64. It takes packages from the mirror that this machine's apt uses, and those that Debian
# lacks from conda-forge. It keeps what it finds done.
set -euo pipefail
out=$1
here=$(dirname "$(realpath "$0")")
suite=bookworm
packages=systemd-sysv,udev,dbus,procps,jq,redis-server,tuned,polkitd,python3,default-jre-headless,rpm
packages+=,kmod,iproute2,podman,crun,containerd
kernel_suites=(bullseye bookworm trixie trixie-backports)

mirror=$("$here/mirror.sh")
mkdir -p "$out"
work=$(mktemp -d "$out/work.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT

# contain NAME PROGRAM ARGS... makes /srv/NAME.tar, a container image of one of the guest's programs. It lies in
# /app, which the guest lacks, so that it can be found only through the container.
contain() {
	local name=$1 program=$2
	shift 2
	install -D "$work/root/usr/bin/$program" "$work/$name/app/$program"
	chroot "$work/root" sh -c "ldd /usr/bin/$program | grep -o '/[^ ]*' | tar -chP -T -" | tar -x -C "$work/$name" 2>/dev/null
	printf 'FROM scratch\nCOPY . /\nUSER 1000\nENTRYPOINT ["/app/%s"%s]\n' "$program" "$(printf ', "%s"' "$@")" >"$work/$name/Containerfile"
	"$here/container.sh" "$name" "$work/root/srv/$name.tar" "$work/$name"
}

for each in "${kernel_suites[@]}"; do
	"$here/kernel.sh" "$each" amd64 "$out/vmlinuz-$each" || echo "no kernel from $each" >&2
done
"$here/kernel.sh" "$suite" arm64 "$out/vmlinuz-arm64"

if [ ! -e "$out/root.img" ]; then
	mmdebstrap --quiet --variant=apt --architectures=amd64 --include="$packages" \
		--dpkgopt=force-unsafe-io --setup-hook='apt-config dump | grep -E "^Acquire::(Check-|https?::)" >"$1/etc/apt/apt.conf.d/50host" || true' \
		"$suite" "$work/root" "deb $mirror $suite main"
	micromamba create -qy -p "$work/root/opt/node" -c conda-forge nodejs=26
	micromamba create -qy -p "$work/root/opt/kubernetes" -c conda-forge kubernetes-node
	contain cache redis-server --bind 127.0.0.1 --save ''
	contain pause sleep infinity
	cp "$here/guest.service" "$work/root/etc/systemd/system/"
	# Tests start the services that they use.
	systemctl --quiet --root "$work/root" disable redis-server tuned containerd podman{,.socket,-restart,-auto-update,-auto-update.timer}
	mke2fs -q -t ext4 -d "$work/root" "$work/root.img" 5G >/dev/null
	mv "$work/root.img" "$out/root.img"
fi
