#!/bin/sh
# Runs one fixed version of golangci-lint, so that a new release cannot turn a clean tree red. It is installed in the
# cache folder: by micromamba, which is quick, or else by Go.
set -eu

version=2.12.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/sandbox-golangci-lint-$version
if [ ! -x "$prefix/bin/golangci-lint" ]; then
	micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "golangci-lint=$version" >/dev/null 2>&1 ||
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi
exec "$prefix/bin/golangci-lint" "$@"
