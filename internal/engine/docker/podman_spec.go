package docker

import (
	"slices"
	"strings"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

// podmanSpec is the part of Podman's SpecGenerator that we set. False is sent too, because what is left out comes
// from containers.conf.
type podmanSpec struct {
	Image      string            `json:"image"`
	Entrypoint []string          `json:"entrypoint"`
	WorkDir    string            `json:"work_dir"`
	Hostname   string            `json:"hostname,omitempty"`
	Labels     map[string]string `json:"labels"`
	User       string            `json:"user"`
	Runtime    string            `json:"oci_runtime,omitempty"`
	Stdin      bool              `json:"stdin"`
	Remove     bool              `json:"remove"`
	StopSignal int               `json:"stop_signal"`
	StopGrace  uint              `json:"stop_timeout"`
	Init       bool              `json:"init"`
	Systemd    string            `json:"systemd"`
	Notify     string            `json:"sdnotifyMode"`
	Health     struct {
		Test []string
	} `json:"healthconfig"`
	Log struct {
		Driver string `json:"driver"`
	} `json:"log_configuration"`

	HostEnv    bool `json:"env_host"`
	HostProxy  bool `json:"httpproxy"`
	EditPasswd bool `json:"manage_password"`
	KeepHosts  bool `json:"use_image_hosts"`
	KeepResolv bool `json:"use_image_resolve_conf"`

	ReadOnly     bool          `json:"read_only_filesystem"`
	ScratchTmpfs bool          `json:"read_write_tmpfs"`
	ImageVolumes string        `json:"image_volume_mode"`
	Mounts       []specs.Mount `json:"mounts"`
	Volumes      []namedVolume `json:"volumes,omitempty"`

	Privileged      bool     `json:"privileged"`
	CapDrop         []string `json:"cap_drop"`
	NoNewPrivileges bool     `json:"no_new_privileges"`
	SELinux         []string `json:"selinux_opts,omitempty"`

	Sysctl map[string]string `json:"sysctl"`

	NetNS  namespace `json:"netns"`
	PIDNS  namespace `json:"pidns"`
	IPCNS  namespace `json:"ipcns"`
	UTSNS  namespace `json:"utsns"`
	UserNS namespace `json:"userns"`

	Resources *specs.LinuxResources `json:"resource_limits,omitempty"`
	Rlimits   []specs.POSIXRlimit   `json:"r_limits,omitempty"`
}

type namedVolume struct {
	Name, Dest string
	Options    []string
}

type namespace struct {
	Mode string `json:"nsmode"`
}

// configurePodman holds every default of engine.Spec, for Podman.
func (d daemon) configurePodman(spec plan) podmanSpec {
	private := namespace{"private"}
	p := podmanSpec{
		Image: spec.Image, Entrypoint: spec.Command, WorkDir: "/", Hostname: spec.Hostname, Labels: spec.Labels,
		User: spec.RunsAs(d.Info).String(), Runtime: spec.Runtime,
		Stdin: true, Remove: true, StopSignal: int(syscall.SIGKILL), Systemd: "false", Notify: "ignore", KeepHosts: true, KeepResolv: true,
		ReadOnly: true, ImageVolumes: "ignore", Mounts: engine.OCIMounts(spec.Mounts),
		CapDrop: []string{"ALL"}, NoNewPrivileges: true,
		Sysctl: engine.Sysctls(),
		NetNS:  namespace{"none"}, PIDNS: private, IPCNS: private, UTSNS: private, UserNS: namespace{"host"},
	}
	p.Health.Test = []string{"NONE"}
	p.Log.Driver = "none"
	for _, m := range p.Mounts {
		if slices.Contains(spec.recursive, m.Destination) {
			m.Options[slices.Index(m.Options, "bind")] = "rbind"
		}
	}
	// Podman takes no uid for a tmpfs. U gives it to the container's user.
	p.Mounts = append(p.Mounts, engine.OCIScratch(spec.Spec, "U", "notmpcopyup")...)
	// Podman 5 makes its own /dev/shm read-only along with the root.
	p.Mounts = append(p.Mounts, engine.OCISharedMemory(spec.Spec, "notmpcopyup"))
	// The mounts.conf of Fedora and RHEL copies the host's subscription keys here, unless a mount has the place.
	const secrets = "/run/secrets"
	hasThePlace := func(m engine.Mount) bool { return dirs.Within(m.Target, secrets) || dirs.Within(secrets, m.Target) }
	if !slices.ContainsFunc(spec.Mounts, hasThePlace) {
		spec.blanks = append(slices.Clip(spec.blanks), secrets)
	}
	for _, blank := range spec.blanks {
		p.Mounts = append(p.Mounts, engine.OCITmpfs(blank, "ro", "size=4k", "mode=755", "notmpcopyup"))
	}
	if spec.volume != "" {
		p.Volumes = []namedVolume{{Name: spec.volume, Dest: volumeTarget, Options: []string{"ro"}}}
	}
	if spec.Memory > 0 || spec.CPUs > 0 || spec.PIDs > 0 {
		p.Resources = engine.OCIResources(spec.Spec, d.Swap)
	}
	if d.SELinux {
		p.SELinux = []string{"disable"}
	}
	switch {
	case d.Info.Rootless && !d.Info.Remote:
		p.UserNS.Mode = "keep-id"
	case d.Info.Native:
		// Podman's own defaults for root are above what some machines let even root have.
		for _, limit := range engine.OCIRlimits() {
			limit.Type = strings.TrimPrefix(limit.Type, "RLIMIT_")
			p.Rlimits = append(p.Rlimits, limit)
		}
	}
	return p
}
