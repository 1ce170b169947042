#!/bin/sh
# Runs a one-node Kubernetes for the tests, in network, mount, process and cgroup namespaces of its own. It changes no
# sysctl and no firewall rule of this machine, and killing it ends all of it. setup-cluster.sh starts it, with the
# socket for its API as descriptor 3.
set -eu
state=$1 tools=$2 port_file=$3
PATH=$tools/bin:$PATH
address=10.77.0.1

# The controllers that are mounted as cgroup v1, as in "memory" or "cpu,cpuacct". Under v2 there are none.
hierarchies=$(awk -F: '$2 != "" {print $2}' /proc/self/cgroup)

# enter_cgroups moves this process to cgroups that will be the node's roots.
enter_cgroups() {
	[ -n "$hierarchies" ] || { mkdir -p /sys/fs/cgroup/sandbox-cluster && echo $$ >/sys/fs/cgroup/sandbox-cluster/cgroup.procs; }
	for name in $hierarchies; do
		parent=/sys/fs/cgroup/${name#name=}$(awk -F: -v name="$name" '$2 == name {print $3}' /proc/self/cgroup)
		mkdir -p "$parent/sandbox-cluster"
		[ "$name" != cpuset ] || for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$parent/sandbox-cluster/$file"; done
		echo $$ >"$parent/sandbox-cluster/cgroup.procs"
	done
}

mount_cgroups() {
	if [ -z "$hierarchies" ]; then
		mount -t cgroup2 cgroup2 /sys/fs/cgroup
		# Only a cgroup with no process of its own can hand controllers down.
		mkdir -p /sys/fs/cgroup/node
		xargs -n 1 </sys/fs/cgroup/cgroup.procs >/sys/fs/cgroup/node/cgroup.procs 2>/dev/null || true
		sed 's/[^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
		return
	fi
	mount -t tmpfs tmpfs /sys/fs/cgroup
	for name in $hierarchies; do
		mkdir "/sys/fs/cgroup/${name#name=}"
		case $name in name=*) options=none,$name ;; *) options=$name ;; esac
		mount -t cgroup -o "$options" cgroup "/sys/fs/cgroup/${name#name=}"
	done
}

mount_files() {
	mkdir -p "$state/lib" "$state/log"
	mount -t tmpfs tmpfs /run
	mkdir /run/cluster /run/proc
	mount --bind "$state" /run/cluster
	cd /run/cluster
	mount --bind lib /var/lib
	mount -t tmpfs tmpfs /var/log
	mount -t sysfs sysfs /sys
	mount_cgroups
	# Only the network's sysctls are the node's own. For the rest, kubelet is shown files with the values that it insists on.
	mount -t proc proc /run/proc
	mount --bind /proc/sys /proc/sys
	mount -o remount,bind,ro /proc/sys
	mount --bind /run/proc/sys/net /proc/sys/net
	for pair in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		file=$(mktemp -p /run)
		echo "${pair#*=}" >"$file"
		mount --bind "$file" "/proc/sys/${pair%=*}"
	done
	mount --make-rshared /
}

# make_networks stands in for a plug-in that enforces NetworkPolicy, with fixed rules. A pod's runtime class picks its network:
#   none    nothing gets in or out, as under the policy that we ship
#   open    nothing is enforced
#   leaky   only the API is out of reach
# A test lifts the rules for a running pod by adding its address to `exempt`.
make_networks() {
	hostname node
	ip link set lo up
	ip address add $address/32 dev lo
	ip address add 10.96.0.1/32 dev lo # The API's service address, in place of kube-proxy.
	for pair in runc:0 open:1 leaky:2; do
		mkdir -p "cni/${pair%:*}"
		cat >"cni/${pair%:*}/pods.conflist" <<-END
			{"cniVersion": "1.0.0", "name": "${pair%:*}", "plugins": [{"type": "ptp",
			 "ipam": {"type": "host-local", "subnet": "10.88.${pair#*:}.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
		END
	done
	nft -f - <<-END
		table ip fence {
			set exempt {
				type ipv4_addr
			}
			chain input {
				type filter hook input priority 0;
				ip saddr @exempt accept
				ip saddr 10.88.0.0/24 drop
				ip saddr 10.88.2.0/24 tcp dport 443 drop
			}
			chain forward {
				type filter hook forward priority 0;
				ip saddr 10.88.0.0/24 drop
				ip daddr 10.88.0.0/24 drop
			}
		}
	END
}

# kubeconfig SERVER prints the administrator's.
kubeconfig() {
	cat <<-END
		{"apiVersion": "v1", "kind": "Config", "current-context": "tests",
		 "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "tests", "namespace": "tests"}}],
		 "clusters": [{"name": "tests", "cluster": {"server": "$1", "certificate-authority-data": "$(base64 -w 0 certificate.pem)"}}],
		 "users": [{"name": "tests", "user": {"token": "$token"}}]}
	END
}

write_settings() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj /CN=tests \
		-addext "subjectAltName=IP:$address,IP:127.0.0.1" -keyout key.pem -out certificate.pem 2>/dev/null
	token=$(openssl rand -hex 16)
	echo "$token,admin,1,system:masters" >tokens
	kubeconfig "https://$address" >inside.json
	kubeconfig "https://127.0.0.1:$port" >admin.json
	cat >containerd.toml <<-END
		version = 2
		disabled_plugins = ["io.containerd.internal.v1.opt"]
		grpc = {address = "/run/cluster/containerd.sock"}
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/sandbox-test-pause:1"
		restrict_oom_score_adj = true
		disable_apparmor = true
		disable_hugetlb_controller = true
		cni = {bin_dir = "/usr/lib/cni", conf_dir = "/run/cluster/cni/runc"}
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes]
		runc = {runtime_type = "io.containerd.runc.v2"}
		open = {runtime_type = "io.containerd.runc.v2", cni_conf_dir = "/run/cluster/cni/open"}
		leaky = {runtime_type = "io.containerd.runc.v2", cni_conf_dir = "/run/cluster/cni/leaky"}
	END
	cat >kubelet.yaml <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		address: $address
		authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
		authorization: {mode: AlwaysAllow}
		cgroupDriver: cgroupfs
		cgroupsPerQOS: false
		# Without a cgroup for each pod, the code that resizes one crashes when a pod is deleted by force.
		featureGates: {InPlacePodVerticalScaling: false}
		enforceNodeAllocatable: []
		oomScoreAdj: 0
		failSwapOn: false
		makeIPTablesUtilChains: false
		imageGCHighThresholdPercent: 100
		evictionHard: {memory.available: 10Mi}
		resolvConf: ""
		volumePluginDir: /var/lib/volume-plugins
		containerRuntimeEndpoint: unix:///run/cluster/containerd.sock
	END
}

# to_api leads each connection on descriptor 3, which is on the machine's loopback, to the API.
to_api='
import contextlib, socket, sys, threading
def carry(source, target):
    with contextlib.suppress(OSError):
        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 18):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
listener = socket.socket(fileno=3)
while True:
    near, _ = listener.accept()
    with contextlib.suppress(OSError):
        far = socket.create_connection((sys.argv[1], 443))
        for pair in (near, far), (far, near):
            threading.Thread(target=carry, args=pair).start()
    near = far = None'

start_daemons() {
	python3 -c "$to_api" $address &
	exec 3>&-
	etcd --data-dir /run/etcd >log/etcd 2>&1 &
	containerd --config containerd.toml >log/containerd 2>&1 &
	kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $address --secure-port 443 \
		--tls-cert-file certificate.pem --tls-private-key-file key.pem --token-auth-file tokens --authorization-mode RBAC \
		--service-account-key-file certificate.pem --service-account-signing-key-file key.pem --service-account-issuer https://tests.invalid \
		--service-cluster-ip-range 10.96.0.0/24 --kubelet-preferred-address-types InternalIP >log/apiserver 2>&1 &
	until curl --silent --fail --cacert certificate.pem --noproxy '*' "https://$address/readyz" >/dev/null; do sleep 0.3; done
	kube-controller-manager --kubeconfig inside.json --leader-elect=false --secure-port 0 \
		--controllers serviceaccount,resourcequota,namespace,nodelifecycle,persistentvolume-binder,pvc-protection,pv-protection >log/controllers 2>&1 &
	kube-scheduler --kubeconfig inside.json --leader-elect=false --secure-port 0 >log/scheduler 2>&1 &
	kubelet --kubeconfig inside.json --config kubelet.yaml --node-ip $address >log/kubelet 2>&1 &
}

if [ $$ != 1 ]; then
	enter_cgroups
	exec unshare --net --mount --pid --ipc --uts --cgroup --fork --kill-child --mount-proc sh "$0" "$@"
fi
port=$(cat "$port_file")
# The node's daemons reach nothing but each other.
unset HTTP_PROXY HTTPS_PROXY LISTEN_FDS LISTEN_PID
mount_files
make_networks
write_settings
start_daemons
# The node ends with its kubelet.
wait $!
