package policy

import (
	"testing"
	"time"

	"github.com/sandbox/sandbox/profiles"
)

func TestCompareAndRender(t *testing.T) {
	w := newWorld(t)
	w.write("a.yaml", `{runtime: runsc, workspace: {hide: [x]}, network: {deny: [a.example]}, limits: {disk: none}, mounts: ["/a"], env: {set: {A: "\e"}}}`)
	w.write("b.yaml", `{extends: standard, credentials: [{env: T, hosts: [b.example]}], limits: {memory: 1g, pids: none, command_timeout: 1h},
  approvals: {shell: allow, mcp: deny}, mounts: ["/a:rw"], env: {set: {A: b}}}`)
	a, b := w.resolve(Flags{Profile: "a.yaml"}).Profile, w.resolve(Flags{Profile: "b.yaml"}).Profile
	var lines []string
	for _, d := range CompareAll(a, b) {
		lines = append(lines, d.String())
	}
	w.same(lines, []string{
		"runtime: runsc -> default (looser)", "workspace.mode: review -> live (looser)", "workspace.hide: drops x (looser)",
		"network.allow: adds @packages (looser)", "network.deny: drops a.example (looser)", "credentials: adds T for b.example (looser)",
		"limits.memory: 4g -> 1g (tighter)", "limits.pids: 1024 -> none (looser)", "limits.disk: none -> 20g (tighter)",
		"limits.command_timeout: 10m -> 1h (looser)", "approvals.shell: ask -> allow (looser)", "approvals.mcp: ask -> deny (tighter)",
		"mounts: drops /a:ro (tighter)", "mounts: adds /a:rw (looser)", `env.set.A: "\x1b" -> "b"`,
	})
	for _, p := range []profiles.Profile{a, b} {
		w.write("copy/"+p.Name+".yaml", Render(p))
		w.same(w.resolve(Flags{Profile: "copy/" + p.Name + ".yaml"}).Profile, p)
	}
}

func TestProfilesThatDifferOnlyInTheirCluster(t *testing.T) {
	w := newWorld(t)
	from := profiles.Profile{Kubernetes: profiles.Kubernetes{Context: "staging", RuntimeClass: "gvisor"}}
	to := profiles.Profile{Kubernetes: profiles.Kubernetes{Context: "production", VolumeSize: 1 << 30}}
	w.same(CompareAll(from, to), []Difference{
		{Field: "kubernetes.context", From: "staging", To: "production"},
		{Field: "kubernetes.runtime_class", From: "gvisor", To: "default", Looser: true},
		{Field: "kubernetes.volume_size", From: "none", To: "1g"},
	})
}

func TestProfilesThatDifferOnlyInAServicesTimeout(t *testing.T) {
	from := profiles.Profile{Services: []profiles.Service{{Name: "db", StartTimeout: time.Minute}}}
	to := profiles.Profile{Services: []profiles.Service{{Name: "db", StartTimeout: time.Hour}}}
	newWorld(t).same(CompareAll(from, to), []Difference{{Field: "services.db.start_timeout", From: "1m", To: "1h"}})
}
