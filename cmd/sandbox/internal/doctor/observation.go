package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

// observation is what a container saw of itself.
type observation struct {
	limits wire.Limits
	// guards is empty if the image has no shell to look with.
	guards   []guard
	warnings []string
}

type guard struct {
	name  string
	holds bool
}

// readGuards takes the output of kernelViewScript.
func readGuards(output string) []guard {
	status := map[string]string{}
	var links []string
	readOnly := false
	// A line is a file's name, and then the fields of one of its lines. Those of mounts are the device, the mount
	// point, the type and the options.
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 3:
		case fields[0] == "status":
			status[fields[1]] = fields[2]
		case fields[0] == "dev" && strings.Contains(fields[1], ":"):
			name, _, _ := strings.Cut(fields[1], ":")
			links = append(links, name)
		case fields[0] == "mounts" && len(fields) > 4 && fields[2] == "/":
			readOnly = slices.Contains(strings.Split(fields[4], ","), "ro")
		}
	}
	// A kernel with tunnel modules puts one unconfigured device for each into every namespace.
	idle := []string{"tunl0", "sit0", "ip6tnl0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "ip6gre0"}
	links = slices.DeleteFunc(links, func(name string) bool { return slices.Contains(idle, name) })
	const noCapabilities, filterMode = "0000000000000000", "2"
	return []guard{
		{"loopback only", slices.Equal(links, []string{"lo"})},
		{"read-only root", readOnly},
		{"no capabilities", status["CapEff:"] == noCapabilities && status["CapBnd:"] == noCapabilities},
		{"no new privileges", status["NoNewPrivs:"] == "1"},
		{"seccomp", status["Seccomp:"] == filterMode},
	}
}

// guardNames lists the guards that hold, or those that do not.
func (s observation) guardNames(holding bool) string {
	var names []string
	for _, g := range s.guards {
		if g.holds == holding {
			names = append(names, g.name)
		}
	}
	return strings.Join(names, ", ")
}

func (s observation) summary() []string {
	guards := "guards: " + s.guardNames(true)
	if s.guards == nil {
		guards = "guards: not read, because no image here has a shell"
	}
	var limits []string
	if s.limits.Memory > 0 {
		limits = append(limits, "memory "+units.BytesSize(float64(s.limits.Memory)))
	}
	if s.limits.CPUs > 0 {
		limits = append(limits, fmt.Sprintf("cpus %g", s.limits.CPUs))
	}
	if s.limits.PIDs > 0 {
		limits = append(limits, fmt.Sprintf("pids %d", s.limits.PIDs))
	}
	if limits == nil {
		limits = []string{"none seen"}
	}
	return []string{guards, "limits: " + strings.Join(limits, ", ")}
}

// gap is what was asked for and not seen, with the fix, or nil.
func (s observation) gap(info engine.Info, profile profiles.Profile) error {
	hint := "Turn on the kernel's memory, cpu and pids cgroup controllers, and look for seccomp and runtime settings in the engine's configuration."
	switch {
	case strings.Contains(profile.Runtime, "runsc"):
		hint = "None is needed: gVisor has a kernel of its own, and the engine's limits and filter apply around it, out of the container's sight."
	case info.Name == engine.Kubernetes:
		hint = "A pod cannot ask for a limit on processes: set podPidsLimit in the nodes' kubelet, and `pids: none` in the profile's limits."
	case info.Rootless:
		hint = "A rootless engine needs cgroup v2 and a systemd session that delegates memory, cpu and pids. Or use a rootful one."
	}
	lines := slices.Clone(s.warnings)
	if missing := s.guardNames(false); missing != "" {
		lines = append(lines, "these guards are not seen from inside: "+missing)
	}
	if len(lines) == 0 {
		return nil
	}
	return fault.New(fault.Failed, errors.New(strings.Join(lines, "\n")), hint)
}
