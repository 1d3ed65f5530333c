#!/bin/sh
# Takes pgweave from dist/'s packages and from a git URL of this checkout's HEAD, into a temporary folder, and tries each.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
module=$(go -C "$checkout" list -m)
commit=$(git -C "$checkout" rev-parse --short=12 HEAD)
work=$(mktemp -d) server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT
cd "$work"

try() {
	"$1" version | grep "commit $commit"
	"$1" demo --listen 127.0.0.1:0 >demo.log 2>&1 &
	server=$!
	until dsn=$(grep -o 'postgres://[^ ]*' demo.log); do
		kill -0 "$server" || { cat demo.log && exit 1; }
		sleep 1
	done
	"$1" query --server "$dsn" --format csv '
		SELECT count(*) = (SELECT count(customer_id) FROM dwh.sales) AND count(*) > 0 AS all_joined
		FROM dwh.sales JOIN crm.customers USING (customer_id) JOIN erp.products USING (product_id)' | grep -x t
	kill "$server" && wait "$server"
	server=
}

echo "The tarball"
tar -xzf "$checkout"/dist/*.tar.gz
try "$work"/pgweave-*/pgweave
./pgweave-*/pgweave query --catalog pgweave-*/example/pgweave.yaml --format csv 'TABLE reporting.countries' | grep -x DE,2
bash -n pgweave-*/completions/pgweave.bash

echo "The Debian package"
dpkg-deb --extract "$checkout"/dist/*.deb root
try "$work/root/usr/bin/pgweave"

echo "go install"
git init -q --bare -b main repository.git
git -C "$checkout" push -q "$work/repository.git" HEAD:refs/heads/main
GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/repository.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	GOPRIVATE=$module GOBIN=$work/bin go install "$module/cmd/pgweave@main"
try "$work/bin/pgweave"
