#!/usr/bin/env bash
# Gives every fuzz target in the packages named (all by default) a short run that starts from its seed inputs alone.
# FUZZ_RUNS is the number of inputs for each target, and FUZZ_SEED seeds the mutations.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0
runs=${FUZZ_RUNS:-2000} seed=${FUZZ_SEED:-1}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
status=0 count=0

folders=$(go list -f '{{.Dir}}' "${@:-./...}")
while IFS= read -r folder; do
	grep -qs '^func Fuzz' "$folder"/*_test.go || continue
	# `go test -fuzz` would compile every dependency again, for coverage of code that is not ours.
	go test -c -vet=off -gcflags=./...=-d=libfuzzer -o "$work/test" "$folder"
	targets=$(cd "$folder" && "$work/test" -test.list '^Fuzz')
	for target in $targets; do
		count=$((count + 1)) began=$SECONDS result=ok
		if ! (cd "$folder" && GODEBUG=fuzzseed=$seed "$work/test" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "${runs}x" \
			-test.fuzzminimizetime 20x -test.fuzzcachedir "$work/corpus$count") </dev/null >"$work/log" 2>&1; then
			cat "$work/log"
			status=1 result=FAIL
		fi
		printf '%-4s %s %s %ds\n' "$result" "${folder#"$PWD"/}" "$target" $((SECONDS - began))
	done
done <<<"$folders"

[ "$count" -gt 0 ] || { echo 'fuzz: found no target' >&2 && exit 1; }
exit "$status"
