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

func TestWhichFilesAreRisky(t *testing.T) {
	const folder = "mkdir -p tools/hooks sub; touch tools/env tools/pre sub/f; ln -s /etc out;" + commitAll
	for name, c := range map[string]struct {
		user, session string
		want          []string
	}{
		"editor settings, in any case": {session: "mkdir .VSCode; touch .VSCode/tasks.json", want: []string{"a .VSCode/tasks.json!"}},
		"a hook manager's folder":      {session: "mkdir .husky; touch .husky/x", want: []string{"a .husky/x!"}},
		"a shell's file, at any depth": {session: "touch sub/.ENVRC", want: []string{"a sub/.ENVRC!"}},
		"the name of a secret":         {session: "touch .env.local", want: []string{"a .env.local!"}},
		"a protected folder":           {session: "mkdir deploy; touch deploy/x", want: []string{"a deploy/x!"}},
		"git's folder of hooks":        {user: "git config core.hooksPath tools/hooks", session: "touch tools/hooks/x", want: []string{"a tools/hooks/x!"}},
		"the target of a hook":         {user: "ln -s ../../tools/pre .git/hooks/pre-push", session: "echo x > tools/pre", want: []string{"m tools/pre!"}},
		"the target of .envrc":         {user: "ln -s tools/env .envrc", session: "echo x > tools/env", want: []string{"m tools/env!"}},
		"a nested git folder":          {session: "mkdir -p new/.git; echo x > new/.git/config", want: []string{"a new/.git/config!"}},
		"a bare repository": {
			session: "mkdir bare; echo x > bare/config; echo 'ref: refs/heads/x' > bare/HEAD",
			want:    []string{"a bare/config!", "a bare/HEAD!"},
		},
		"a link to an absolute path":  {session: "ln -s /etc/passwd l", want: []string{"a l!"}},
		"a link above the workspace":  {session: "ln -s ../.. sub/l", want: []string{"a sub/l!"}},
		"a link with .. after a name": {session: "ln -s sub/.. l", want: []string{"a l!"}},
		"a link through another":      {session: "ln -s out/passwd l", want: []string{"a l!"}},
		"a link to a guarded file":    {session: "ln -s .git/config l", want: []string{"a l!"}},

		"not a Makefile":             {session: "touch Makefile", want: []string{"a Makefile"}},
		"not an executable file":     {session: "touch run; chmod +x run", want: []string{"a run"}},
		"not prose named head":       {session: "echo prose > head", want: []string{"a head"}},
		"not a link that stays near": {session: "ln -s ../tools/env sub/l", want: []string{"a sub/l"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, folder+c.user).open()
			f.session(c.session)
			f.expect(c.want...)
		})
	}
}

func TestEveryLinkOnTheWayFromARiskyNameIsRisky(t *testing.T) {
	f := newFixture(t, "mkdir real; touch real/env; ln -s real dir; ln -s dir/env hop; ln -s hop .envrc; ln -s real plain").open()
	f.session("mkdir evil; touch evil/env; ln -sfn evil dir; ln -sfn evil/env hop; ln -sfn evil plain")
	f.expect("a evil/env", "m dir!", "m hop!", "m plain")
}

func TestEverySettingsFileOfMiseIsRisky(t *testing.T) {
	f := newFixture(t, "").withDefaultLists().open()
	f.session("mkdir -p .config/mise a/mise; touch mise.dev.toml .mise.ci.local.toml .config/mise/config.toml a/mise/config.toml promise.toml")
	f.expect("a mise.dev.toml!", "a .mise.ci.local.toml!", "a .config/mise/config.toml!", "a a/mise/config.toml!", "a promise.toml")
}

func TestAProgramOnThePathIsRisky(t *testing.T) {
	f := fixtureIn(t, t.TempDir())
	t.Setenv("PATH", f.Root+"/bin:tools/bin:/usr/bin:/bin")
	f.open().session("mkdir bin other; touch bin/ls bin/README other/ls; chmod +x bin/ls other/ls; ln -s other tools")
	f.expect("a bin/ls!", "a bin/README", "a other/ls", "a tools!")
}
