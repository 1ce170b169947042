// Package images chooses, pulls and builds the image that a sandbox runs, and supplies the guest program. It runs on
// the host. It distrusts the workspace: a project's own image is used only with the user's trust or explicit yes.
// A build's commands run outside the sandbox and its gateway, and nothing here confines them.
//
// The package serves this module. Its signatures hold internal types, and are no promise to other modules.
package images

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	embedded "github.com/sandbox/sandbox"
	"github.com/sandbox/sandbox/images/internal/cachefile"
	"github.com/sandbox/sandbox/images/internal/guestbin"
	"github.com/sandbox/sandbox/images/internal/hostimage"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hometools"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session/ask"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Our images are named under localhost, so that no engine ever looks for one in a registry.
const (
	ownPrefix   = "localhost/sandbox-"
	standardRef = ownPrefix + "standard:latest"
	hostRepo    = ownPrefix + "host"
	projectRepo = ownPrefix + "project"
)

// Request says what a session needs. Asker and Progress may be nil.
type Request struct {
	Config policy.Resolved
	// Asker is asked before an untrusted project's image is used. It has to be the user, whatever --yes says.
	Asker    ask.Asker
	Progress io.Writer
}

// Image is an image that the engine holds, with what a container of it needs.
type Image struct {
	// Name is what to show.
	Name    string
	Ref, ID string
	Mounts  []engine.Mount
	Env     []string
	// Guest is the host's path of the guest program for the engine's architecture. Mount it read-only.
	Guest string
	// Notices are for the user, a line each, and not yet escaped.
	Notices []string
	// Toolchains are those of the home folder that Mounts bring in. It is for this module's commands only.
	Toolchains []hometools.Toolchain

	machine *hostimage.Machine
}

// IsHost reports whether the image is this machine's programs. It is for this module's commands only.
func (i Image) IsHost() bool { return i.machine != nil }

// IsStandard reports whether the image is the one that "auto" takes once it is built. It is for this module's commands only.
func (i Image) IsStandard() bool { return i.Ref == standardRef }

// Prepare chooses the image, and pulls or builds it if the engine lacks it.
func Prepare(ctx context.Context, e engine.Engine, r Request) (Image, error) {
	r = r.withDefaults()
	image, err := r.choose(ctx, e)
	if err != nil {
		return Image{}, fault.Default(fault.Startup, err)
	}
	guest := guestbin.Request{Cache: r.Config.Dirs.Cache, Arch: e.Info().Arch, Hostile: r.hostile(), Progress: r.Progress}
	image.Guest, err = guestbin.Path(ctx, guest, embedded.GuestSources())
	return image, fault.Default(fault.Startup, err)
}

// Hint returns, for the output of a command that failed, the --mount that brings in a missing command that is
// installed on the host. Otherwise it returns nothing.
func (i Image) Hint(output string) string {
	if i.machine == nil {
		return ""
	}
	return i.machine.Hint(output)
}

func (r Request) withDefaults() Request {
	if r.Asker == nil {
		r.Asker = ask.Nobody{}
	}
	if r.Progress == nil {
		r.Progress = io.Discard
	}
	return r
}

// say writes a line of progress, which may quote the project.
func (r Request) say(format string, args ...any) {
	fmt.Fprintln(r.Progress, termtext.Line(fmt.Sprintf(format, args...)))
}

// choose returns the image that the profile names. For "auto" that is the project's own, or else a general one.
func (r Request) choose(ctx context.Context, e engine.Engine) (Image, error) {
	name := r.Config.Profile.Image
	switch {
	case name == "" || name == "auto":
		image, err := r.project(ctx, e)
		if err != nil || image.Ref != "" {
			return image, err
		}
		general, err := r.general(ctx, e)
		general.Notices = append(image.Notices, general.Notices...)
		return general, err
	case name == "host":
		return r.host(ctx, e)
	case filepath.IsAbs(name):
		return r.dockerfile(ctx, e, name)
	default:
		return r.named(ctx, e, name)
	}
}

// hostile lists the folders whose content a repository or a container controls.
func (r Request) hostile() []string {
	folders := []string{r.Config.Workspace}
	for _, mount := range r.Config.Profile.Mounts {
		if mount.Writable {
			folders = append(folders, dirs.Resolve(mount.Source))
		}
	}
	return folders
}

// hostileAbove returns the first of those folders that holds path, or "".
func (r Request) hostileAbove(path string) string {
	for _, folder := range r.hostile() {
		if dirs.Within(folder, path) {
			return folder
		}
	}
	return ""
}

// general returns the image of a project that brings none.
func (r Request) general(ctx context.Context, e engine.Engine) (Image, error) {
	image, err := lookUp(ctx, e, "standard", standardRef)
	if !errors.Is(err, engine.ErrNoImage) {
		return image, err
	}
	if r.checkHost(e.Info()) == nil {
		return r.host(ctx, e)
	}
	r.say("Building the standard image. This happens once, and takes a few minutes.")
	return BuildStandard(ctx, e, BuildOptions{}, r.Progress)
}

func (r Request) machine() hostimage.Machine {
	return hostimage.Machine{
		Root: "/", Dirs: r.Config.Dirs, Workspace: r.Config.Workspace, Mounts: r.Config.Profile.Mounts, Path: os.Getenv("PATH"),
	}
}

// lookUp returns an image that the engine already has, or an error that wraps engine.ErrNoImage.
func lookUp(ctx context.Context, e engine.Images, name, ref string) (Image, error) {
	found, err := e.Image(ctx, ref)
	return Image{Name: name, Ref: ref, ID: found.ID}, err
}

// ensure returns the image ref, after create has made it if the engine lacks it. Of the processes that start
// together, one does that and the others wait.
func (r Request) ensure(ctx context.Context, e engine.Images, name, ref string, create func() error) (Image, error) {
	image, err := lookUp(ctx, e, name, ref)
	if !errors.Is(err, engine.ErrNoImage) {
		return image, err
	}
	unlock, err := cachefile.Lock(ctx, filepath.Join(r.Config.Dirs.Cache, "images", fmt.Sprintf("%.6x", sha256.Sum256([]byte(ref)))))
	if err != nil {
		return Image{}, err
	}
	defer unlock()
	// Another process may have made it while we waited.
	image, err = lookUp(ctx, e, name, ref)
	if !errors.Is(err, engine.ErrNoImage) {
		return image, err
	}
	if err := create(); err != nil {
		return Image{}, err
	}
	return lookUp(ctx, e, name, ref)
}
