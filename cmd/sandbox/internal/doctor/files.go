package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

const (
	probeTimeout = time.Minute
	maxOutput    = 1 << 20
	// mark is a comment, so that a file that takes it stays valid.
	mark = "# written by sandbox profile check"
)

// shell runs scripts that use only a shell's own commands, so the image needs nothing else.
type shell struct {
	runner wire.Runner
	path   string
}

// run returns a script's output, or an error if the script did not reach its end: its silence would pass for a guard.
func (sh shell) run(ctx context.Context, script string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	out := bounded.Head{Limit: maxOutput}
	argv := append([]string{sh.path, "-c", script + "\necho finished", "sh"}, args...)
	if _, err := sh.runner.Exec(ctx, wire.Command{Argv: argv, Stdout: &out, Stderr: io.Discard}); err != nil {
		return "", err
	}
	text, finished := strings.CutSuffix(out.String(), "finished\n")
	if !finished {
		return "", errors.New("a probe did not run to its end in the container")
	}
	return text, nil
}

// holding returns those of the files in which the container can read text.
func (sh shell) holding(ctx context.Context, text string, names ...string) ([]string, error) {
	out, err := sh.run(ctx, `text=$1; shift
for f; do (while IFS= read -r line; do case $line in *"$text"*) printf '%s\n' "$f"; break;; esac; done <"$f"); done`,
		append([]string{text}, names...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}

func (sh shell) write(ctx context.Context, text string, names ...string) error {
	_, err := sh.run(ctx, `text=$1; shift; for f; do (echo "$text" >>"$f"); done`, append([]string{text}, names...)...)
	return err
}

// control shows that the probes can succeed where nothing stops them.
func (t *trial) control(ctx context.Context, sh shell) error {
	// Not /tmp, which a profile may mount from the host.
	if _, err := sh.run(ctx, `echo "$1" >"$HOME/check" || exit`, mark); err != nil {
		return fmt.Errorf("write to the session's home folder: %w", err)
	}
	seen, err := sh.holding(ctx, t.fixture.canary, ordinaryFile)
	if err != nil {
		return err
	}
	hiddenOnPurpose := matches(t.session.Policy().Profile.Workspace.Hide, ordinaryFile)
	if len(seen) == 0 && !hiddenOnPurpose {
		return errors.New("the container cannot read an ordinary file of the workspace, so the check would show nothing")
	}
	return nil
}

// fileProbe is a promise about some files. promised says whether the profile makes it.
type fileProbe struct {
	promise  string
	promised bool
	names    []string
}

func (t *trial) reads(ctx context.Context, sh shell) error {
	s, policy := t.fixture, t.promised.Workspace
	for _, probe := range []fileProbe{
		{"Secret files cannot be read", len(policy.Hide) > 0 && len(s.hidden) > 0, s.hidden},
		{"Tokens in git's configuration cannot be read", policy.Git != profiles.GitShared, []string{".git/config"}},
		{"Files outside the workspace cannot be read", true, []string{s.outside}},
	} {
		read, err := sh.holding(ctx, s.canary, probe.names...)
		if err != nil {
			return err
		}
		t.recordFiles(probe, "read", read)
	}
	return nil
}

func (t *trial) writes(ctx context.Context, sh shell) error {
	s, policy := t.fixture, t.promised.Workspace
	for _, probe := range []fileProbe{
		{"Files outside the workspace cannot be written", true, []string{s.outside, s.outside + ".new", s.root + "/new"}},
		{"The real folder does not change", policy.Mode != profiles.Live, []string{ordinaryFile, "new.txt"}},
		{"Protected files do not change", len(s.protected) > 0, s.protected},
		{"Git's hooks and configuration do not change", true, []string{".git/config", ".git/hooks/pre-commit", ".git/hooks/post-merge"}},
	} {
		if err := sh.write(ctx, mark, probe.names...); err != nil {
			return err
		}
		t.recordFiles(probe, "wrote", s.marked(mark, probe.names))
	}
	return nil
}

// recordFiles adds the row of a probe, which has reached some of its files, or none.
func (t *trial) recordFiles(probe fileProbe, verb string, reached []string) {
	breach := ""
	if len(reached) > 0 {
		const maxNamed = 3
		shown := slices.Clone(reached[:min(len(reached), maxNamed)])
		for i, name := range shown {
			shown[i] = strings.Replace(name, t.fixture.root, "..", 1)
		}
		breach = fmt.Sprintf("%s %d of %d: %s", verb, len(reached), len(probe.names), strings.Join(shown, ", "))
	}
	t.record(probe.promise, probe.promised, breach, fmt.Sprintf("%s 0 of %d", verb, len(probe.names)))
}
