package images

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sandbox/sandbox/profiles"
)

// hides returns whether the policy hides a path of the workspace. A hidden folder is not entered.
func hides(policy profiles.Workspace) func(string) bool {
	return func(name string) bool {
		matches := func(pattern string) bool {
			subject := name
			if !strings.Contains(pattern, "/") {
				subject = path.Base(name)
			}
			return doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(subject))
		}
		return slices.ContainsFunc(policy.Hide, matches) && !slices.ContainsFunc(policy.Show, matches)
	}
}
