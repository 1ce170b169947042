package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/hometools"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

// usersToolchain returns the toolchain of the home folder that the user would run in the workspace, unless one of the
// user's mounts brings it in.
func usersToolchain(resolved policy.Resolved, kind string) (hometools.Toolchain, bool) {
	pin, _ := hometools.Pin(resolved.Workspace, kind)
	t, found := hometools.Home{Dir: resolved.Dirs.Home, Getenv: os.Getenv}.Choose(kind, pin)
	mounted := slices.ContainsFunc(resolved.Profile.Mounts, func(m profiles.Mount) bool { return dirs.Within(dirs.Resolve(m.Source), t.Root) })
	if !found || mounted || dirs.Within("/usr", t.Root) {
		return t, false
	}
	problem := images.Request{Config: resolved}.ToolchainProblem(t)
	return t, problem == ""
}

// neededKinds lists the kinds of toolchain that the project's files call for, or that the steps name.
func neededKinds(workspace string, steps []project.Step) []string {
	var kinds []string
	for _, part := range project.Detect(workspace) {
		kinds = append(kinds, part.Toolchains...)
	}
	for _, step := range steps {
		kinds = append(kinds, hometools.KindsIn(step.Command)...)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// offerToolchains asks, once, whether the sandbox may use the home folder's toolchains that a set-up needs.
func (p *Plan) offerToolchains(ctx context.Context, steps []project.Step) error {
	if !p.Policy.UsesSaved() {
		return nil
	}
	var offered []hometools.Toolchain
	for _, kind := range neededKinds(p.Policy.Workspace, steps) {
		t, found := usersToolchain(p.Policy, kind)
		if !found || (p.Policy.Declined(t) && !p.Config.Toolchains) {
			continue
		}
		if pin, file := hometools.Pin(p.Policy.Workspace, kind); pin != "" && !t.Is(pin) {
			p.say("%s asks for %s %s, which is not in your home folder.", file, kind, pin)
		}
		if !slices.Contains(p.Policy.Toolchains(), t) {
			offered = append(offered, t)
		}
	}
	if len(offered) == 0 {
		return nil
	}
	image, err := p.image(ctx)
	if err != nil {
		return err
	}
	if !image.IsHost() {
		if p.Config.Toolchains || image.IsStandard() {
			p.say("The image %s cannot run %s. On Linux, --image host can.", image.Name, nameAll(offered))
		}
		return nil
	}
	yes, err := p.askAbout(ctx, offered)
	if errors.Is(err, ask.ErrNobody) {
		p.say("The set-up goes without %s, since nobody can be asked. `sandbox setup --toolchains` says yes.", nameAll(offered))
		return nil
	}
	if err != nil {
		return err
	}
	return p.Policy.Answer(offered, yes)
}

func (p *Plan) askAbout(ctx context.Context, offered []hometools.Toolchain) (bool, error) {
	if p.Config.Toolchains {
		p.say("Using %s, read-only.", nameAll(offered))
		return true, nil
	}
	if p.Config.Asker == nil {
		return false, ask.ErrNobody
	}
	var body strings.Builder
	for _, t := range offered {
		fmt.Fprintf(&body, "%s, in %s\n", t, t.Root)
	}
	body.WriteString("Their programs and libraries would be mounted read-only, without their settings and tokens.\n" +
		"The answer holds for every session in this folder, until `sandbox saved --clear`.\n")
	answer, err := p.Config.Asker.Ask(ctx, ask.Question{Kind: ask.Confirm, Title: "Use these toolchains of your home folder?", Body: body.String()})
	return answer.Verdict != ask.No, err
}

// say shows a line of a set-up's progress.
func (p *Plan) say(format string, args ...any) {
	fmt.Fprintln(cmp.Or(p.Config.Progress, io.Discard), termtext.Line(fmt.Sprintf(format, args...)))
}

func nameAll(toolchains []hometools.Toolchain) string {
	var names []string
	for _, t := range toolchains {
		names = append(names, t.String())
	}
	return strings.Join(names, " and ")
}

// noteToolchains tells the user, once for each kind, that a command will not run the toolchain that it would outside.
func (s *Session) noteToolchains(command string) {
	st, _ := s.current()
	isOurImage := st.image.IsHost() || st.image.IsStandard()
	if !isOurImage || !st.policy.UsesSaved() || s.cfg.Kind == session.KindSetup {
		return
	}
	kinds := hometools.KindsIn(command)
	if command == wire.InteractiveShell {
		kinds = neededKinds(st.policy.Workspace, nil)
	}
	for _, kind := range kinds {
		if _, seen := s.notedKinds.LoadOrStore(kind, true); seen {
			continue
		}
		t, found := usersToolchain(st.policy, kind)
		if !found || slices.Contains(st.image.Toolchains, t) || st.policy.Declined(t) {
			continue
		}
		text := fmt.Sprintf("Outside the sandbox you have %s, which is not in it.", t)
		if st.image.IsHost() && slices.Contains(neededKinds(st.policy.Workspace, nil), kind) {
			text += " `sandbox setup` offers to bring it in."
		}
		s.sink.Notice(text)
	}
}
