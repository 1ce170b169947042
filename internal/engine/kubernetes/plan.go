package kubernetes

// A session's pod has two containers. The loader starts first, with a shell that waits, and the node holds the other
// back until the loader's postStart hook returns. Meanwhile an exec brings the guest's program into a volume, and
// that program creates all else that the sandbox container mounts. An init container would do as well, but a node takes
// a second or two to notice its end.

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/wire"
)

// The names of the containers. The volume at wire.LoaderPath has the loader's too.
const (
	loaderName  = "loader"
	sandboxName = "sandbox"
)

// The volume of the session's claim, and its place in the loader.
const (
	keptName = "kept"
	keptPath = "/sandbox-kept"
)

// networkLabel is what the NetworkPolicy that we ship selects.
const networkLabel = "sandbox.network"

// What the scheduler sets aside for a sandbox. It mostly waits for its model, so that is far less than its limits.
const (
	requestedMemory    = 256 << 20
	requestedMilliCPUs = 50
)

const (
	// loaderScript gives up after three minutes, so that a pod ends whose host has gone before it could load it.
	loaderScript = `i=0; until [ -e ` + wire.LoaderReady + ` ]; do [ $i -lt 180 ] || exit 1; i=$((i + 1)); sleep 1; done; exec ` +
		wire.LoaderGuest + ` ` + wire.RoleHold
	// hookScript waits until the loader is ready. It polls quickly only at first, to spare a busy node. Where sleep takes no
	// fractions, it polls once a second.
	hookScript = `i=0; until [ -e ` + wire.LoaderReady + ` ]; do i=$((i + 1)); [ $i -le 30 ] && sleep 0.05 || sleep 1; done`
)

// plan is a pod, and what its loader is given.
type plan struct {
	pod pod
	// guest is the host's path of the guest's program.
	guest  string
	layout wire.Layout
	// contents are those of the layout's files.
	contents [][]byte
	// hasClaim says that the pod's folders are on the session's volume.
	hasClaim bool
}

// newName returns a name for a pod or a claim.
func newName(spec engine.Spec) string {
	return strings.ToLower(fmt.Sprintf("sandbox-%s-%.5s", spec.Labels[engine.SessionLabel], rand.Text()))
}

// planLoader returns a pod that has only a loader, and that the `restricted` Pod Security level admits.
func (e *Engine) planLoader(spec engine.Spec) plan {
	loader := newContainer(loaderName, cmp.Or(e.cluster.LoaderImage, spec.Image), "sh", "-c", loaderScript)
	loader.VolumeMounts = []volumeMount{{Name: loaderName, MountPath: wire.LoaderPath}}
	loader.Resources = resources{Requests: amounts{CPU: "10m", Memory: "32Mi"}, Limits: amounts{CPU: "1", Memory: "128Mi"}}
	user := spec.RunsAs(e.info)
	security := podSecurity{RunAsNonRoot: true, RunAsUser: user.UID, RunAsGroup: user.GID, SeccompProfile: seccompProfile{Type: "RuntimeDefault"}}
	for name, value := range engine.Sysctls() {
		security.Sysctls = append(security.Sysctls, sysctl{Name: name, Value: value})
	}
	return plan{guest: spec.Shipment.Guest, layout: wire.Layout{Timeout: e.cluster.StartTimeout}, pod: pod{
		APIVersion: "v1", Kind: "Pod",
		Metadata: metadata{
			Name:        newName(spec),
			Labels:      maps.Clone(spec.Labels),
			Annotations: map[string]string{"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"},
		},
		Spec: podSpec{
			Containers: []container{loader}, Volumes: []volume{{Name: loaderName, EmptyDir: &emptyDir{}}},
			Hostname: spec.Hostname, RuntimeClassName: e.cluster.RuntimeClass, SecurityContext: security,
			NodeSelector:  map[string]string{"kubernetes.io/os": "linux", "kubernetes.io/arch": e.cluster.Arch},
			RestartPolicy: "Never",
			// An evicted pod stays for that long, so that its status can still tell why it ended.
			TerminationGracePeriodSeconds: 2,
		},
	}}
}

// planSandbox returns the pod of a spec. Its folders are on the volume of a claim, unless that name is empty.
func (e *Engine) planSandbox(spec engine.Spec, claimName string) plan {
	p := e.planLoader(spec)
	p.pod.Metadata.Labels[networkLabel] = "none"
	p.pod.Spec.Containers[0].Lifecycle.PostStart.Exec.Command = []string{"sh", "-c", hookScript}
	command := slices.Insert(slices.Clone(spec.Command), 1, wire.RoleHandedOver)
	sandbox := newContainer(sandboxName, spec.Image, command...)
	sandbox.Resources = resourcesOf(spec)
	mount := func(volume, part, target string, writable bool) {
		sandbox.VolumeMounts = append(sandbox.VolumeMounts, volumeMount{Name: volume, SubPath: part, MountPath: target, ReadOnly: !writable})
	}
	p.addMemory("shm", spec.SharedMemory())
	mount("shm", "", "/dev/shm", true)
	for i, target := range spec.Scratch {
		// A volume belongs to root, so the user gets a folder in it.
		name := fmt.Sprint("scratch-", i)
		p.addMemory(name, spec.ScratchSize)
		loader := &p.pod.Spec.Containers[0]
		loader.VolumeMounts = append(loader.VolumeMounts, volumeMount{Name: name, MountPath: "/sandbox-" + name})
		p.layout.Folders = append(p.layout.Folders, "/sandbox-"+name+"/own")
		mount(name, "own", target, true)
	}
	mount(loaderName, path.Base(wire.LoaderGuest), spec.Command[0], false)
	folderVolume, folderVolumePath := loaderName, wire.LoaderPath
	if claimName != "" {
		p.addClaim(claimName)
		folderVolume, folderVolumePath = keptName, keptPath
	}
	for _, folder := range spec.Shipment.Folders {
		part := "folder-" + folder.Name
		place := path.Join(folderVolumePath, part)
		if !slices.Contains(p.layout.Folders, place) {
			p.layout.Folders = append(p.layout.Folders, place)
		}
		mount(folderVolume, part, folder.Target, folder.Writable)
	}
	for i, file := range spec.Shipment.Files {
		part := fmt.Sprint("file-", i)
		p.layout.Files = append(p.layout.Files, path.Join(wire.LoaderPath, part))
		p.contents = append(p.contents, file.Content)
		mount(loaderName, part, file.Target, false)
	}
	p.pod.Spec.Containers = append(p.pod.Spec.Containers, sandbox)
	return p
}

// addClaim gives the loader a claim's volume.
func (p *plan) addClaim(name string) {
	p.hasClaim = true
	spec := &p.pod.Spec
	spec.Volumes = append(spec.Volumes, volume{Name: keptName, Claim: claimSource{ClaimName: name}})
	loader := &spec.Containers[0]
	loader.VolumeMounts = append(loader.VolumeMounts, volumeMount{Name: keptName, MountPath: keptPath})
	// A new volume belongs to root. Without the policy, the node would change the mode of every file at each start.
	spec.SecurityContext.FSGroup = spec.SecurityContext.RunAsGroup
	spec.SecurityContext.FSGroupChangePolicy = "OnRootMismatch"
}

// addMemory adds a volume in memory, with no bound of its own if size is zero.
func (p *plan) addMemory(name string, size int64) {
	added := volume{Name: name, EmptyDir: &emptyDir{Medium: "Memory"}}
	if size > 0 {
		added.EmptyDir.SizeLimit = strconv.FormatInt(size, 10)
	}
	p.pod.Spec.Volumes = append(p.pod.Spec.Volumes, added)
}

func newContainer(name, image string, command ...string) container {
	c := container{
		Name: name, Image: image, Command: command, WorkingDir: "/",
		SecurityContext: containerSecurity{ReadOnlyRootFilesystem: true, Capabilities: capabilities{Drop: []string{"ALL"}}},
	}
	if isLocal(image) {
		c.ImagePullPolicy = "Never"
	}
	return c
}

func resourcesOf(spec engine.Spec) resources {
	var r resources
	memory, milliCPUs := int64(requestedMemory), int64(requestedMilliCPUs)
	if spec.Memory > 0 {
		r.Limits.Memory = strconv.FormatInt(spec.Memory, 10)
		memory = min(memory, spec.Memory)
	}
	if limit := int64(spec.CPUs * 1000); limit > 0 {
		r.Limits.CPU = fmt.Sprint(limit, "m")
		milliCPUs = min(milliCPUs, limit)
	}
	r.Requests = amounts{Memory: strconv.FormatInt(memory, 10), CPU: fmt.Sprint(milliCPUs, "m")}
	return r
}
