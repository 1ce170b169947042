# shellcheck shell=sh disable=SC2154 # setup.sh reads this file, and sets the variables.
# The tests' Kubernetes: one node, which cluster-node.sh runs in namespaces of its own. Its API is on a port of loopback.

cluster=$data/cluster
cluster_tools=$node_tools/kubernetes
cluster_packages="kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd"
scripts=$(cd "$(dirname "$0")" && pwd)

cluster_admin() { "$cluster_tools/bin/kubectl" --kubeconfig "$cluster/admin.json" --cache-dir "$cluster/cache" "$@"; }
cluster_has_sockets() { [ -S "$cluster/containerd.sock" ]; }
cluster_answers() {
	[ -f "$cluster/ready" ] && cluster_admin --request-timeout 20s get --raw /readyz >/dev/null 2>&1
}

install_cluster() {
	[ "$(cat "$cluster_tools/installed" 2>/dev/null)" != "$cluster_packages" ] || return 0
	have micromamba || die "the tests' Kubernetes comes from conda-forge. Install micromamba, and run this again"
	say "installing $cluster_packages in $cluster_tools"
	# shellcheck disable=SC2086 # A list of words.
	micromamba create --yes --quiet --prefix "$cluster_tools" --channel conda-forge $cluster_packages >/dev/null
	echo "$cluster_packages" >"$cluster_tools/installed"
}

# load_cluster_images gives the node the toolbox, one whose git speaks no HTTP, an image with no file, and the one that holds a pod's namespaces.
load_cluster_images() {
	pause=localhost/sandbox-test-pause:1 empty=localhost/sandbox-test-empty:1 no_http=localhost/sandbox-test-no-http:1
	set -- docker -H "unix://$run/remote.sock"
	quiet "$@" image inspect "$pause" || "$@" import --change 'CMD ["/bin/sleep", "2000000000"]' "$data/toolbox.tar" "$pause" >/dev/null
	quiet "$@" image inspect "$empty" || head -c 1024 /dev/zero | "$@" import - "$empty" >/dev/null
	quiet "$@" image inspect "$no_http" || "$@" import --change 'ENV GIT_EXEC_PATH=/absent' "$data/toolbox.tar" "$no_http" >/dev/null
	"$@" save "$toolbox" "$pause" "$empty" "$no_http" | ctr --address "$cluster/containerd.sock" --namespace k8s.io images import - >/dev/null
}

# await_cluster WHAT COMMAND... runs a command until it succeeds.
await_cluster() {
	what=$1 && shift
	deadline=$(($(date +%s) + 180))
	until "$@" >/dev/null 2>&1; do
		[ "$(date +%s)" -le "$deadline" ] || die "gave up waiting for $what; the logs are in $cluster/log"
		sleep 0.5
	done
}

node_is_ready() { [ "$(cluster_admin get nodes --output 'jsonpath={.items[*].metadata.name}{.items[*].spec.taints}')" = node ]; }

# furnish_cluster makes the tests' usual namespace, and a kubeconfig with only the rights that we ship.
furnish_cluster() {
	cluster_admin apply --filename - <<-END
		{"apiVersion": "v1", "kind": "List", "items": [
		{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "tests", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}},
		{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "open"}, "handler": "open"},
		{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "leaky"}, "handler": "leaky"},
		{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nowhere"}, "handler": "runc",
		 "scheduling": {"nodeSelector": {"node": "absent"}}}]}
	END
	cluster_admin apply --namespace tests --filename "$scripts/../deploy/kubernetes.yaml"
	cp "$cluster/admin.json" "$cluster/user.json"
	token=$(cluster_admin create token sandbox --namespace tests --duration 87600h)
	sed -i "s/\"token\": \"[^\"]*\"/\"token\": \"$token\"/" "$cluster/user.json"
}

start_cluster() {
	! cluster_answers || return 0
	# A node that has ended leaves its files, and a new one starts from none.
	grep -qsaF "$run/cluster." "/proc/$(cat "$run/cluster.pid" 2>/dev/null || echo 0)/cmdline" || rm -rf "$cluster"
	mkdir -p "$cluster" && chmod 700 "$cluster"
	launch cluster cluster_has_sockets python3 -c "$on_loopback" "$run/cluster.port" \
		sh "$scripts/cluster-node.sh" "$cluster" "$cluster_tools" "$run/cluster.port"
	load_cluster_images
	await_cluster "the cluster's node" node_is_ready
	furnish_cluster >/dev/null
	await_cluster "the namespace's account" cluster_admin get serviceaccount default --namespace tests
	touch "$cluster/ready"
}
