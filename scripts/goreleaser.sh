#!/bin/sh
# Runs the GoReleaser on PATH. Without one, micromamba installs it in the cache folder.
set -eu

if command -v goreleaser >/dev/null; then
	exec goreleaser "$@"
fi
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/sandbox-goreleaser
if [ ! -x "$prefix/bin/goreleaser" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "goreleaser.sh: install GoReleaser 2 (https://goreleaser.com/install/), or micromamba" >&2
		exit 1
	fi
	micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge goreleaser >&2
fi
exec "$prefix/bin/goreleaser" "$@"
