package disk

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func write(t *testing.T, path string, size int) {
	t.Helper()
	if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestSizeFollowsNoLinkAndCountsAFileOnce(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	write(t, filepath.Join(outside, "big"), 8<<20)
	write(t, filepath.Join(dir, "own"), 1<<20)
	if err := os.Symlink(outside, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	if err := os.Link(filepath.Join(dir, "own"), filepath.Join(dir, "again")); err != nil {
		t.Fatal(err)
	}
	if got, partial := size(t.Context(), []string{dir}); got < 1<<20 || got >= 2<<20 || partial {
		t.Errorf("size = %d, partial = %t; want about 1 MiB", got, partial)
	}
}

func TestOnlyGrowthCounts(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "before"), 8<<20)
	watch := Measure(t.Context(), 2<<20, []string{dir})
	defer watch.Close()
	hits := make(chan int64, 10)
	watch.Enforce(func(used int64) { hits <- used })
	watch.AwaitMeasure()
	write(t, filepath.Join(dir, "after"), 3<<20)
	select {
	case used := <-hits:
		if used <= 2<<20 || used > 4<<20 {
			t.Errorf("the hit reports %d bytes, want the growth of up to 3 MiB", used)
		}
	case <-time.After(time.Minute):
		t.Fatal("the limit was never hit")
	}
}
