#!/usr/bin/env bash
# Builds a .deb, an .rpm and a tarball in dist/ for each architecture given, such as amd64.
set -euo pipefail
cd "$(dirname "$0")/.."
repo=$PWD
umask 022

# Packages' versions must begin with a digit and rise: 1.2.0 at the tag v1.2.0, and 1.2.0+3.gabc1234
# three commits later.
package_version() {
	local described
	described=$(git describe --tags --match 'v[0-9]*' 2>/dev/null) ||
		described=v0.0.0-$(git rev-list --count HEAD)-g$(git rev-parse --short HEAD)
	sed -E 's/^v//; s/-([0-9]+)-g/+\1.g/; s/-/~/g' <<<"$described"
}

VERSION=$(package_version)
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export VERSION SOURCE_DATE_EPOCH CGO_ENABLED=0
linker_flags="-s -w -E phased/internal/proc/launch.entry -X main.version=$VERSION"

nfpm_version=v2.49.1
tools=${XDG_CACHE_HOME:-$HOME/.cache}/phased/nfpm-$nfpm_version
[ -x "$tools/nfpm" ] || GOBIN=$tools go install "github.com/goreleaser/nfpm/v2/cmd/nfpm@$nfpm_version"

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
put() { install -D -m 644 "$1" "$root/$2"; }

put configs/phased.yaml etc/phased/phased.yaml
put configs/phased.service usr/lib/systemd/system/phased.service
put configs/phased-paranoid.conf usr/lib/systemd/system/phased.service.d/phased-paranoid.conf
put configs/phased.sysusers usr/lib/sysusers.d/phased.conf
put LICENSE usr/share/doc/phased/copyright
git ls-files README.md docs examples configs | tar -c -T - --mode=u=rwX,go=rX | tar -x --no-same-owner -C "$root/usr/share/doc/phased"

# The binary contains its libraries, whose licences ask to go with it.
go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/phased | sort -u |
	while read -r module dir; do
		printf '\n==> %s <==\n\n' "$module"
		find "$dir" -maxdepth 1 -type f -iregex '.*/\(licen[cs]e\|copying\|notice\)[^/]*' -exec cat {} +
	done | cat - internal/ui/report/bundle/LICENSES | gzip -9n >"$root/usr/share/doc/phased/libraries.txt.gz"

completion() { go run -trimpath ./cmd/phased completion "$1" | put /dev/stdin "usr/share/$2"; }
completion bash bash-completion/completions/phased
completion fish fish/vendor_completions.d/phased.fish
completion zsh zsh/site-functions/_phased

mkdir -p "$root/usr/share/man/man1" dist
go run -trimpath -tags manual -ldflags "$linker_flags" ./cmd/phased "$root/usr/share/man/man1"
gzip -9n "$root"/usr/share/man/man1/*

gzip -9n >"$root/changelog.gz" <<END
phased ($VERSION-1) unstable; urgency=medium

  * Build of commit $(git rev-parse --short HEAD).

 -- The phased authors <phased@example.org>  $(date -Ru -d "@$SOURCE_DATE_EPOCH")
END
cp -r packaging "$root"
chmod -R u=rwX,go=rX "$root/packaging"

for arch; do
	GOARCH=$arch go build -trimpath -ldflags "$linker_flags" -o "$root/usr/bin/phased" ./cmd/phased
	rm -f dist/phased_*_"$arch".{deb,rpm,tar.gz}
	name=phased_${VERSION}_$arch
	for format in deb rpm; do
		(cd "$root" && GOARCH=$arch "$tools/nfpm" package -f packaging/nfpm.yaml -p "$format" -t "$repo/dist/$name.$format")
	done
	tar -czf "dist/$name.tar.gz" -C "$root" --sort=name --owner=0 --group=0 --mtime="@$SOURCE_DATE_EPOCH" \
		--transform "s,^,$name/," etc usr
done
