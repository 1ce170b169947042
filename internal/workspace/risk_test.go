package workspace

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

// The names are read from riskOfName's source, so that one cannot be added there and forgotten in the profiles.
func TestLiveProtectsEveryRiskyName(t *testing.T) {
	profile, err := profiles.Load("standard", "")
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile("risk.go")
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"a.code-workspace", "lefthook.toml", ".lefthook.yml", "lefthook-local.yml", ".huskyrc.js", ".simple-git-hooks.json"}
	for _, quoted := range regexp.MustCompile(`"[\w.-]+"`).FindAllString(string(source), -1) {
		if name := strings.Trim(quoted, `"`); riskOfName(name) != "" && !isGit(name) && strings.Contains(name, ".") && name != ".code-workspace" {
			names = append(names, name)
		}
	}
	if len(names) < 40 {
		t.Fatalf("only %q were found", names)
	}
	protect := pattern.NewSet(profile.Workspace.Protect)
	for _, name := range names {
		if riskOfName(name) == "" || !protect.Match(name) {
			t.Errorf("%s is not both risky and protected", name)
		}
	}
}
