package policy_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestProfilesThatDifferOnlyInTheirClusterAreNotTheSame(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Profile("one", "kubernetes: {namespace: one}")
	u.Profile("two", "kubernetes: {namespace: two}")
	u.Run("profile", "diff", "one", "two").OK().Says("kubernetes.namespace").Omits("the same")
}
