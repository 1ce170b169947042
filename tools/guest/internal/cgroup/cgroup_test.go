package cgroup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/wire"
)

func TestLayouts(t *testing.T) {
	limited := wire.Limits{Memory: 1 << 30, CPUs: 1.5, PIDs: 64}
	v2 := func(dir string) map[string]string {
		return map[string]string{
			dir + "memory.max": "1073741824\n", dir + "memory.events": "max 9\noom 8\noom_kill 2\noom_group_kill 0\n",
			dir + "cpu.max": "150000 100000\n", dir + "pids.max": "64\n", dir + "pids.events": "max 3\n", dir + "pids.current": "4\n",
		}
	}
	for name, c := range map[string]struct {
		self  string
		files map[string]string
		want  wire.Limits
	}{
		"version 2":                  {"0::/\n", v2(""), limited},
		"version 2, whole hierarchy": {"0::/machine/a:b\n", v2("machine/a:b/"), limited},
		"version 2, own group only":  {"0::/machine/a\n", v2(""), limited},
		"version 2, no limits":       {"0::/\n", map[string]string{"memory.max": "max\n", "cpu.max": "max 100000\n", "pids.max": "max\n"}, wire.Limits{}},
		"version 1": {"3:pids:/docker/a\n2:cpu,cpuacct:/docker/a\n1:memory:/docker/a\n0::/\n", map[string]string{
			"memory/memory.limit_in_bytes": "1073741824\n", "memory/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n",
			"cpu/docker/a/cpu.cfs_quota_us": "150000\n", "cpu/docker/a/cpu.cfs_period_us": "100000\n",
			"pids/pids.max": "64\n", "pids/pids.events": "max 3\n", "pids/pids.current": "4\n",
		}, limited},
		"version 1, no limits": {"", map[string]string{
			"memory/memory.limit_in_bytes": "9223372036854771712\n", "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n",
		}, wire.Limits{}},
		"not mounted": {"0::/\n", map[string]string{}, wire.Limits{}},
	} {
		root := t.TempDir()
		c.files["../../../proc/self/cgroup"] = c.self
		for file, text := range c.files {
			path := filepath.Join(root, "sys/fs/cgroup", file)
			_ = os.MkdirAll(filepath.Dir(path), 0o755)
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		g := Open(root)
		var counts [3]int64
		if c.want == limited {
			counts = [3]int64{2, 3, 4}
		}
		if got := [3]int64{g.OOMKills(), g.Refusals(), g.Tasks()}; g.Limits != c.want || got != counts {
			t.Errorf("%s: %+v and the counts %v", name, g.Limits, got)
		}
	}
}
