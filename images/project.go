package images

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/images/internal/toolchain"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
)

// maxNamed bounds each list of what a build leaves out.
const maxNamed = 12

// recipe is a description of an image that somebody other than us wrote, with what it takes to follow it.
type recipe struct {
	Request
	toolchain.Recipe
	files       toolchain.Project
	hostNetwork bool
	// namedByUser says that the user has named it, so that an earlier no does not stand.
	namedByUser bool
}

// recipeIn returns a recipe that has yet to be read from the folder root. Hidden files and our own folders stay out of it.
func (r Request) recipeIn(root string) recipe {
	// Most projects have no recipe, and need no matcher.
	hides := sync.OnceValue(func() func(string) bool { return workspace.Hides(r.Config.Profile.Workspace) })
	ours := r.Config.Dirs.Own()
	hidden := func(name string) bool { return hides()(name) || slices.Contains(ours, filepath.Join(root, name)) }
	return recipe{Request: r, files: toolchain.Project{Root: root, Hidden: hidden}}
}

// project returns the workspace's own image. Where there is none to use, the Image holds only notices.
func (r Request) project(ctx context.Context, e engine.Images) (_ Image, err error) {
	p := r.recipeIn(r.Config.Workspace)
	p.Recipe, err = p.files.Find()
	switch {
	case errors.Is(err, toolchain.ErrNone):
		return Image{}, nil
	case err != nil:
		return Image{Notices: []string{skippedNotice(err)}}, nil
	}
	image, err := p.withConsent(ctx, e)
	if err == nil && image.Ref == "" {
		image.Notices = []string{fmt.Sprintf(
			"The image of %s is skipped until you allow it. Read that file, then run `sandbox image build --project`.", p.Name())}
	}
	if err != nil && ctx.Err() == nil {
		_, hint := fault.Describe(err)
		err = fault.New(fault.Startup, err, strings.TrimSpace(hint+" To do without the project's image, name another with --image."))
	}
	return image, err
}

func skippedNotice(err error) string {
	return fmt.Sprintf("The project's own image is skipped: %v.", err)
}

func skippedKeysNotice(r toolchain.Recipe) string {
	return fmt.Sprintf("Of %s, only the image is used. Skipped: %s.", r.Name(), termtext.SomeOf(r.Skipped, maxNamed))
}

// DescribeProject says what trusting a folder does about its own image, and what of that is skipped. Either may be
// empty, and both may quote the project. It is for this module's commands only.
func DescribeProject(folder string) (effect, notice string) {
	found, err := toolchain.Project{Root: folder, Hidden: func(string) bool { return false }}.Find()
	switch {
	case errors.Is(err, toolchain.ErrNone):
		return "", ""
	case err != nil:
		return "", skippedNotice(err)
	case len(found.Skipped) > 0:
		notice = skippedKeysNotice(found)
	}
	return "an image made as " + found.Name() + " says; a build has the engine's own network", notice
}

// dockerfile returns the image of a Dockerfile that the user's profile or flag names.
func (r Request) dockerfile(ctx context.Context, e engine.Images, path string) (_ Image, err error) {
	path = filepath.Clean(path)
	exposed := func(path string) bool { return r.hostileAbove(path) != "" }
	// A link on the way is followed only if it is the user's own.
	if !exposed(path) {
		path = dirs.Resolve(path)
	}
	// In a hostile folder the file is read from that folder's top, so that no link beneath it is followed.
	root := cmp.Or(r.hostileAbove(filepath.Dir(path)), filepath.Dir(path))
	p := r.recipeIn(root)
	p.namedByUser = true
	if p.Recipe, err = p.files.Read(strings.TrimPrefix(path[len(root):], "/")); err != nil {
		return Image{}, fault.New(fault.Usage, fmt.Errorf("image %s: %w", path, err), "Name a Dockerfile, an image, host or auto.")
	}
	if !exposed(path) {
		content, err := p.content(ctx)
		if err != nil {
			return Image{}, err
		}
		return p.provide(ctx, e, content)
	}
	image, err := p.withConsent(ctx, e)
	if err == nil && image.Ref == "" {
		err = fault.New(fault.Startup, fmt.Errorf("a sandbox can write %s, so building it needs your yes", path),
			"Run this once on a terminal, or keep the file outside the workspace.")
	}
	return image, err
}

// BuildProject builds or pulls the workspace's own image. Calling it is the user's yes, which is remembered.
func BuildProject(ctx context.Context, e engine.Images, r Request, hostNetwork bool) (_ Image, err error) {
	p := r.withDefaults().recipeIn(r.Config.Workspace)
	p.hostNetwork = hostNetwork
	if p.Recipe, err = p.files.Find(); err != nil {
		return Image{}, fault.New(fault.Usage, err, "Describe the image in .sandbox/Dockerfile, or leave out --project.")
	}
	c, err := p.loadConsent()
	if err != nil {
		return Image{}, err
	}
	c.Answer = saidYes
	return p.accept(ctx, e, c)
}

// trusted reports whether the user trusts exactly the bytes that were read.
func (p recipe) trusted() bool {
	return !slices.ContainsFunc(p.Files, func(file toolchain.File) bool {
		content, ok := p.Config.TrustedFile(filepath.Join(p.files.Root, file.Path))
		return !ok || !bytes.Equal(content, file.Content)
	})
}

// content returns a digest of all that would go into the image, as it is now.
func (p recipe) content(ctx context.Context) (string, error) {
	if p.Image != "" {
		return p.Digest(), nil
	}
	packed, err := p.files.Pack(ctx, p.Recipe, io.Discard)
	return packed.Digest, err
}

func projectRef(content string) string { return fmt.Sprintf("%s:%.24s", projectRepo, content) }

// provide returns the image of that content, and builds or pulls it if the engine lacks it.
func (p recipe) provide(ctx context.Context, e engine.Images, content string) (image Image, err error) {
	if p.Image != "" {
		image, err = p.named(ctx, e, p.Image)
	} else {
		image, err = p.ensure(ctx, e, p.Name(), projectRef(content), func() error { return p.build(ctx, e, content) })
	}
	if len(p.Skipped) > 0 {
		image.Notices = append(image.Notices, skippedKeysNotice(p.Recipe))
	}
	return image, err
}

func (p recipe) build(ctx context.Context, e engine.Images, content string) error {
	// The context is checked whole before the engine sees any of it.
	archive, err := os.CreateTemp(p.Config.Dirs.Cache, "context")
	if err != nil {
		return err
	}
	defer archive.Close()
	// Without a name, the file goes when it is closed, however this process ends.
	if err := os.Remove(archive.Name()); err != nil {
		return err
	}
	packed, err := p.files.Pack(ctx, p.Recipe, archive)
	if err != nil {
		return err
	}
	if packed.Digest != content {
		return fault.New(fault.Startup, fmt.Errorf("the files that %s copies changed while they were read", p.Name()), "Try again.")
	}
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	p.say("Building the image of %s.", p.Name())
	if len(packed.LeftOut) > 0 {
		p.say("Left out of the build, as hidden files, special files or links that leave it: %s.", termtext.SomeOf(packed.LeftOut, maxNamed))
	}
	return e.Build(ctx, engine.Build{
		Tag: projectRef(content), Context: archive, Dockerfile: toolchain.DockerfileName,
		Args: p.Args, Target: p.Target, HostNetwork: p.hostNetwork,
	}, p.Progress)
}
