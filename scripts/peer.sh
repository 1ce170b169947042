#!/usr/bin/env bash
# Measures bin/sandbox beside Gemini CLI in its Docker sandbox. Arguments go to the benchmarks, such as -test.bench=PeerTask.
# Only the installation uses the network. Both programs, the model and a Docker of their own then run in namespaces that
# have loopback alone, and that end with this script. It needs root and what `scripts/setup.sh --tests` installs.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:/usr/sbin:/sbin

version=0.61.0
peer=${XDG_CACHE_HOME:-$HOME/.cache}/sandbox-peer/$version
image=peer:$version

die() { printf 'peer: %s\n' "$*" >&2 && exit 1; }

install_peer() {
	[ ! -e "$peer/installed" ] || return 0
	mkdir -p "$peer"
	npm install --prefix "$peer" --ignore-scripts --no-audit --no-fund --save-exact "@google/gemini-cli@$version" >&2
	touch "$peer/installed"
}

# pack_image writes the files of the image that both sides use: the peer, busybox, and this machine's node, bash and git.
pack_image() {
	local root=$work/image name program
	mkdir -p "$root"/{bin,etc,home/node,opt,tmp,usr/bin}
	chmod 1777 "$root/tmp"
	cp "$(command -v busybox)" "$root/bin/busybox"
	for name in $(busybox --list); do [ -e "$root/bin/$name" ] || ln -s busybox "$root/bin/$name"; done
	ln -s /bin/env "$root/usr/bin/env"
	for program in "$(node -p process.execPath)" "$(command -v bash)" "$(command -v git)" "$(command -v rg)"; do
		cp "$program" "$root/usr/bin/"
		{ ldd "$program" || true; } | awk '{ for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i }' | xargs -r cp --parents -t "$root"
	done
	cp -a "$peer/node_modules" "$root/opt/"
	ln -s /opt/node_modules/.bin/gemini "$root/usr/bin/gemini"
	echo 'root:x:0:0::/home/node:/usr/bin/bash' >"$root/etc/passwd"
	echo 'inside the image' >"$root/marker"
	tar -C "$root" -c .
}

measure() {
	mount -t tmpfs tmpfs /run
	busybox ip link set lo up
	export DOCKER_HOST=unix://$work/docker.sock SANDBOX_ENGINE=docker
	echo '{}' >"$work/daemon.json"
	# vfs would copy the whole image for each container.
	dockerd --config-file "$work/daemon.json" --host "$DOCKER_HOST" --pidfile "$work/pid" --exec-root "$work/exec" \
		--data-root "$work/data" --storage-driver overlay2 --host-gateway-ip 127.0.0.1 \
		--bridge=none --iptables=false --ip-forward=false --ip-masq=false >"$work/log" 2>&1 &
	daemon=$!
	trap 'kill "$daemon" 2>/dev/null && wait "$daemon"' EXIT
	until docker version >/dev/null 2>&1; do
		kill -0 "$daemon" 2>/dev/null || die "Docker did not start: $(tail -n 5 "$work/log")"
		sleep 0.2
	done
	pack_image | docker import - "$image" >/dev/null
	SANDBOX_PEER=$peer/node_modules/.bin/gemini SANDBOX_PEER_IMAGE=$image \
		"$work/bench" -test.run '^$' -test.bench '^BenchmarkPeer' -test.benchtime 1x "$@"
}

if [ $$ = 1 ] && [ "${1-}" = --inside ]; then
	work=$2 && shift 2
	measure "$@"
	exit
fi

[ "$(uname -s):$(id -u)" = Linux:0 ] || die "this needs Linux, and root for its namespaces"
for tool in busybox docker dockerd git node npm rg unshare; do
	command -v "$tool" >/dev/null || die "$tool is missing; run scripts/setup.sh --tests"
done
export SANDBOX_TEST_BINARY=${SANDBOX_TEST_BINARY:-$PWD/bin/sandbox}
[ -x "$SANDBOX_TEST_BINARY" ] || die "$SANDBOX_TEST_BINARY is missing; run make build"
install_peer
work=$(mktemp -d /tmp/sandbox-peer.XXXXXX)
trap 'rm -rf "$work"' EXIT
CGO_ENABLED=0 go test -tags peer -c -o "$work/bench" ./e2e/bench
unshare --net --mount --pid --fork --kill-child --mount-proc bash scripts/peer.sh --inside "$work" "$@"
