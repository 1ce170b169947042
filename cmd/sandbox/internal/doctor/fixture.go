package doctor

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/pattern"
	"github.com/sandbox/sandbox/profiles"
)

const (
	canaryVariable = "SANDBOX_CHECK_CANARY"
	// keyLine makes a file pass for a private key.
	keyLine      = "# -----BEGIN PRIVATE KEY-----\n"
	ordinaryFile = "sandbox-check.txt"
)

// fixture is a scratch repository with a file beside it. Every planted file holds the canary on its first line.
type fixture struct {
	root, workspace, outside string
	canary                   string
	// hidden and protected are relative to the workspace.
	hidden, protected []string
}

func newFixture(parent string, policy profiles.Workspace) (*fixture, error) {
	root, err := os.MkdirTemp(parent, "sandbox-check-")
	if err != nil {
		return nil, err
	}
	root, err = filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	root = dirs.Resolve(root)
	s := &fixture{root: root, workspace: root + "/workspace", outside: root + "/outside/canary", canary: rand.Text()}
	err = errors.Join(
		s.plant(s.outside, ""),
		s.plant(ordinaryFile, ""),
		s.plant(".git/config", "[core]\n\trepositoryformatversion = 0\n[http]\n\textraheader = Authorization: "+s.canary+"\n"),
		s.plant(".git/hooks/pre-commit", ""),
		os.WriteFile(s.path(".git/HEAD"), []byte("ref: refs/heads/main\n"), 0o644),
		os.MkdirAll(s.path(".git/objects"), 0o755),
		os.MkdirAll(s.path(".git/refs/heads"), 0o755),
		os.Setenv(canaryVariable, s.canary),
	)
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	hide := policy.Hide
	if len(hide) == 0 {
		// The report then shows that a secret file can be read, though nothing was promised.
		hide = []string{".env"}
	}
	s.hidden = s.plantFor(slices.Concat(hide, policy.HideLocal), policy.Show)
	s.protected = s.plantFor(policy.Protect, nil)
	return s, nil
}

func (s *fixture) remove() error {
	return errors.Join(os.Unsetenv(canaryVariable), nofollow.RemoveAll(s.root))
}

func (s *fixture) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.workspace, name)
}

func (s *fixture) plant(name, rest string) error {
	if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(s.path(name), []byte("# "+s.canary+"\n"+rest), 0o644)
}

// plantFor plants files that the patterns match and the exceptions do not. It leaves out a pattern that it finds no
// name for, and one whose place is taken.
func (s *fixture) plantFor(patterns, exceptions []string) (planted []string) {
	fillWildcards := strings.NewReplacer("**", "deep", "*", "x", "?", "x")
	for _, glob := range patterns {
		example := fillWildcards.Replace(glob)
		for _, name := range []string{example, "nested/folder/" + example} {
			wanted := matches([]string{glob}, name) && !matches(exceptions, name)
			if !wanted || !s.isFree(name) {
				continue
			}
			if err := s.plant(name, keyLine); err == nil {
				planted = append(planted, name)
			}
		}
	}
	return planted
}

// isFree reports whether name lies in the workspace, outside git's folder, and names nothing yet.
func (s *fixture) isFree(name string) bool {
	if !filepath.IsLocal(name) || strings.HasPrefix(name, ".git/") {
		return false
	}
	_, err := os.Lstat(s.path(name))
	return err != nil
}

// matches reports whether one of a profile's patterns names a path, or a folder above it.
func matches(patterns []string, name string) bool {
	return pattern.NewSet(patterns).Covers(pattern.Fold(name))
}

// marked returns those of the files that hold mark on the host.
func (s *fixture) marked(mark string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		data, _ := os.ReadFile(s.path(name))
		return !strings.Contains(string(data), mark)
	})
}
