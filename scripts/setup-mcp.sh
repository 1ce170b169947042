#!/bin/sh
# Installs what the tests in e2e/mcp run: Node 22, the reference servers, the TypeScript client and the conformance suite.
# They go into SANDBOX_TEST_MCP, by default a folder in the user's cache.
set -eu

node=22.22.3
packages="@modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/server-filesystem@2026.8.31
@modelcontextprotocol/sdk@1.32.3 @modelcontextprotocol/conformance@0.1.16"
dir=${SANDBOX_TEST_MCP:-${XDG_CACHE_HOME:-$HOME/.cache}/sandbox-test-mcp}

say() { printf 'setup: %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null 2>&1; }
recent() { "$1" -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' >/dev/null 2>&1; }

mkdir -p "$dir"
exec 9>"$dir/lock"
! have flock || flock 9

# The conformance suite does not start on Node 20.
if ! recent "$dir/node/bin/node"; then
	rm -rf "$dir/node"
	if recent node; then
		mkdir -p "$dir/node/bin"
		ln -s "$(command -v node)" "$dir/node/bin/node"
	elif have micromamba; then
		say "installing Node $node"
		micromamba create --yes --quiet --prefix "$dir/node" --override-channels --channel conda-forge "nodejs=$node" >&2
	else
		say "the MCP tests need Node 22 or later. Put one on PATH, or install micromamba, and run this again."
		exit 1
	fi
fi

[ "$(cat "$dir/npm/installed" 2>/dev/null)" != "$packages" ] || exit 0
say "installing the MCP reference packages in $dir"
rm -rf "$dir/npm"
mkdir "$dir/npm"
echo '{"private": true}' >"$dir/npm/package.json"
# shellcheck disable=SC2086 # A list of words.
(cd "$dir/npm" && PATH=$dir/node/bin:$PATH npm install --loglevel=error --ignore-scripts --no-audit --no-fund --save-exact $packages >&2)
echo "$packages" >"$dir/npm/installed"
