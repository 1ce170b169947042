package policy_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

// An empty argument is most often a variable that was not set, as in `sandbox trust "$DIR"`.
func TestAnEmptyArgumentIsNotTheCurrentFolderOrProfile(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Run("trust", "").Exits(2).Says("is empty")
	u.Run("trust", "--list").OK().Says("No folder is trusted")
	u.Run("profile", "check", "").Exits(2).Says("is empty")
}
