#!/bin/sh
# Builds dist/: a tarball for this machine's platform and, where dpkg-dev is installed, a Debian package.
set -eu
cd "$(dirname "$0")/.."
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

go build -buildvcs=true -trimpath -ldflags=-s -o "$work/pgweave" ./cmd/pgweave
version=$("$work/pgweave" version | cut -d' ' -f2 | sed 's/^v//')
rm -rf dist
mkdir dist

# completions BASH ZSH FISH writes a script to each of those paths.
completions() {
	for shell in bash zsh fish; do
		mkdir -p "$(dirname "$1")"
		"$work/pgweave" completion "$shell" >"$1"
		shift
	done
}

name=pgweave-$version-$(go env GOOS)-$(go env GOARCH)
top=$work/$name
completions "$top/completions/pgweave.bash" "$top/completions/_pgweave" "$top/completions/pgweave.fish"
cp -R "$work/pgweave" README.md docs catalog/catalog.schema.json packaging/example packaging/pgweave.service "$top"
tar -C "$work" --owner=0 --group=0 -czf "dist/$name.tar.gz" "$name"

if command -v dpkg-shlibdeps >/dev/null; then
	root=$work/debian/pgweave share=$work/debian/pgweave/usr/share
	completions "$share/bash-completion/completions/pgweave" "$share/zsh/vendor-completions/_pgweave" "$share/fish/vendor_completions.d/pgweave.fish"
	install -D "$work/pgweave" "$root/usr/bin/pgweave"
	install -D -m 644 packaging/pgweave.service "$root/lib/systemd/system/pgweave.service"
	install -D -m 600 packaging/debian/environment "$root/etc/pgweave/environment"
	sed 's#path: files#path: /usr/share/pgweave/files#' packaging/example/pgweave.yaml >"$root/etc/pgweave/pgweave.yaml"
	mkdir -p "$share/pgweave" "$share/doc/pgweave" "$root/DEBIAN"
	cp -R packaging/example/files catalog/catalog.schema.json "$share/pgweave"
	cp -R README.md docs "$share/doc/pgweave"
	(cd packaging/debian && cp conffiles postinst prerm postrm "$root/DEBIAN")

	# dpkg-shlibdeps wants a control file, if only an empty one.
	libraries=$(cd "$work" && : >debian/control && dpkg-shlibdeps -O "$root/usr/bin/pgweave")
	# With a tilde, a commit before a release sorts before that release.
	cat >"$root/DEBIAN/control" <<-END
		Package: pgweave
		Version: $(echo "$version" | sed 's/-/~/; s/-/./g')
		Architecture: $(dpkg --print-architecture)
		Maintainer: ${MAINTAINER:-$(git log -1 --format='%an <%ae>')}
		Installed-Size: $(du -sk "$root" | cut -f1)
		Depends: ${libraries#shlibs:Depends=}, ca-certificates, passwd, procps
		Section: database
		Priority: optional
		Description: serves many databases as one PostgreSQL
		 PostgreSQL's clients connect to pgweave and join tables that live in
		 other databases, in files and behind APIs.
	END
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" dist >/dev/null
else
	echo "No Debian package was built: that needs dpkg-dev." >&2
fi
(cd dist && sha256sum -- * | tee "$work/sums" && mv "$work/sums" SHA256SUMS)
