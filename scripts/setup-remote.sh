# shellcheck shell=sh disable=SC2154 # setup.sh reads this file, and sets the variables.
# The tests' remote engines: a Docker and a Podman that cannot see /tmp, where the tests' files are. Docker listens behind
# TLS, and both behind an sshd, on loopback and with keys of their own.

remote=$data/remote-access
toolbox=localhost/sandbox-test-toolbox:1

remote_answers() { quiet docker -H "unix://$run/remote.sock" version; }
remote_podman() { podman --url "unix://$run/remote-podman.sock" "$@"; }
remote_podman_answers() { quiet podman --url "unix://$run/remote-podman.sock" version; }
sshd_answers() { quiet "$remote/bin/ssh" -o BatchMode=yes engine true; }

# on_loopback PORTFILE COMMAND... runs a command with a socket on a free port, as systemd would hand it over. The socket
# stays reachable when the command leaves the machine's network namespace.
on_loopback='
import os, socket, sys
listener = socket.create_server(("127.0.0.1", 0))
with open(sys.argv[1], "w") as file:
    file.write(str(listener.getsockname()[1]))
os.dup2(listener.fileno(), 3)
os.set_inheritable(3, True)
os.environ.update(LISTEN_FDS="1", LISTEN_PID=str(os.getpid()))
os.execvp(sys.argv[2], sys.argv[2:])'

# sign NAME EXTENSIONS makes a key and a certificate of the tests' authority.
sign() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj "/CN=$1" -CA ca.pem -CAkey ca-key.pem \
		-addext basicConstraints=CA:FALSE -addext "$2" -keyout "$1-key.pem" -out "$1.pem"
}

make_remote_keys() (
	[ ! -f "$remote/ready" ] || return 0
	rm -rf "$remote" && mkdir -m 700 "$remote" && cd "$remote"
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj /CN=tests -keyout ca-key.pem -out ca.pem 2>/dev/null
	sign server subjectAltName=IP:127.0.0.1 2>/dev/null
	sign cert extendedKeyUsage=clientAuth 2>/dev/null
	mv cert-key.pem key.pem
	ssh-keygen -q -t ed25519 -N '' -C '' -f host-key
	ssh-keygen -q -t ed25519 -N '' -C '' -f user-key
	echo "engine $(cat host-key.pub)" >known-hosts
	# ssh finds its settings by the user's account and not by HOME, so the tests put this one first on PATH.
	mkdir bin home
	printf '#!/bin/sh\nexec %s -F %s "$@"\n' "$(command -v ssh)" "$remote/ssh-config" >bin/ssh
	chmod 755 bin/ssh
	touch ready
)

start_sshd() {
	! sshd_answers || return 0
	port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
	echo "$port" >"$remote/ssh-port"
	cat >"$remote/ssh-config" <<-END
		HostName 127.0.0.1
		Port $port
		User root
		HostKeyAlias engine
		IdentityFile $remote/user-key
		IdentitiesOnly yes
		IdentityAgent none
		UserKnownHostsFile $remote/known-hosts
		GlobalKnownHostsFile /dev/null
		KexAlgorithms curve25519-sha256
	END
	cat >"$run/sshd.conf" <<-END
		ListenAddress 127.0.0.1:$port
		HostKey $remote/host-key
		AuthorizedKeysFile $remote/user-key.pub
		AuthenticationMethods publickey
		StrictModes no
		PermitUserRC no
		DisableForwarding yes
		MaxStartups 100
		PidFile none
		SetEnv HOME=$remote/home DOCKER_HOST=unix://$run/remote.sock
	END
	mkdir -p /run/sshd
	launch sshd sshd_answers "$(command -v sshd)" -D -e -f "$run/sshd.conf"
}

# make_toolbox packs busybox and this machine's git, curl and Python, since the image `host` cannot be used there.
make_toolbox() (
	[ ! -f "$data/toolbox.tar" ] || return 0
	top=$(mktemp -d "$data/toolbox.XXXXXX") && chmod 755 "$top" && cd "$top"
	mkdir -p usr/bin usr/lib usr/lib64 etc tmp
	ln -s usr/bin usr/lib usr/lib64 .
	programs="/usr/bin/git /usr/bin/curl /usr/bin/python3"
	# shellcheck disable=SC2086 # A list of words.
	cp -L /bin/busybox $programs usr/bin
	git_http=$(/usr/bin/git --exec-path)/git-remote-http
	cp -L --parents "$git_http" .
	for name in $(/bin/busybox --list); do [ -e "usr/bin/$name" ] || ln -s busybox "usr/bin/$name"; done
	# shellcheck disable=SC2086 # A list of words.
	ldd $programs "$git_http" | grep -o '/[^ ]* (' | tr -d ' (' | sort -u | xargs cp -L --parents -t .
	tar -C / -c --exclude=test --exclude='config-*' "$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__)[1:])')" | tar -x
	tar -cf "$top.tar" . && mv "$top.tar" "$data/toolbox.tar"
	rm -rf "$top"
)

start_remote_podman() {
	# Podman's own defaults are above what some machines let even root have.
	printf '[containers]\ndefault_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]\n' >"$run/remote-podman.conf"
	remote_podman_answers || launch remote-podman remote_podman_answers env CONTAINERS_CONF="$run/remote-podman.conf" unshare --net --mount \
		sh -c 'mount -t tmpfs tmpfs /tmp && exec "$@"' sh \
		podman --root "$data/remote-podman" --runroot "$run/remote-podman.run" --tmpdir "$run/remote-podman.tmp" \
		system service --time 0 "unix://$run/remote-podman.sock"
	remote_podman image exists "$toolbox" || remote_podman import --quiet "$data/toolbox.tar" "$toolbox" >/dev/null 2>&1
}

start_remote() {
	make_remote_keys
	printf '{"tlsverify": true, "tlscacert": "%s", "tlscert": "%s", "tlskey": "%s"}\n' \
		"$remote/ca.pem" "$remote/server.pem" "$remote/server-key.pem" >"$run/remote.json"
	# With /run/containerd covered it starts a containerd of its own, which shares its view of the files.
	mkdir -p /run/containerd
	remote_answers || launch remote remote_answers python3 -c "$on_loopback" "$remote/tls-port" unshare --net --mount \
		sh -c 'mount -t tmpfs tmpfs /tmp && mount -t tmpfs tmpfs /run/containerd && exec "$@"' sh \
		dockerd --config-file "$run/remote.json" --host fd:// --host "unix://$run/remote.sock" \
		--pidfile "$run/remote.own.pid" --exec-root "$run/remote.exec" --data-root "$data/remote" \
		--bridge=none --iptables=false --ip-forward=false --ip-masq=false
	start_sshd
	make_toolbox
	quiet docker -H "unix://$run/remote.sock" image inspect "$toolbox" ||
		docker -H "unix://$run/remote.sock" import "$data/toolbox.tar" "$toolbox" >/dev/null
	start_remote_podman
}
