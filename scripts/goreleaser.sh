#!/bin/sh
# Runs the GoReleaser on PATH, or else the build that its makers publish through npm.
if command -v goreleaser >/dev/null; then
	exec goreleaser "$@"
elif command -v npx >/dev/null; then
	exec npx --yes @goreleaser/goreleaser@2.18.2 "$@"
fi
echo "goreleaser.sh: install GoReleaser 2 (https://goreleaser.com/install/), or npm" >&2
exit 1
