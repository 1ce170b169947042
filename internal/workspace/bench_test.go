package workspace

import (
	"fmt"
	"testing"

	"github.com/sandbox/sandbox/profiles"
)

// BenchmarkSmallRepository is what a workspace adds to a task that changes nothing.
func BenchmarkSmallRepository(b *testing.B) {
	f := fixtureIn(b, b.TempDir())
	f.user("mkdir src; for i in $(seq 20); do seq 500 > src/$i; done; touch .env;" + commitAll)
	for _, mode := range []profiles.WorkspaceMode{profiles.Review, profiles.Live} {
		b.Run(string(mode), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				s := f.another(fmt.Sprint(mode, i)).in(mode).open()
				must(b, s.Capture(b.Context(), nil))
				changes, err := s.Finish(b.Context())
				must(b, err)
				changes.Close()
			}
		})
	}
}
