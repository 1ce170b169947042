package connect

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

const busybox = "localhost/sandbox-test-engine:1"

// subject is a real engine that holds the busybox image.
type subject struct {
	engine.Engine
	name, session, registry, dockerConfig string
}

// TestEngines holds each real engine to the comments of engine.Engine.
func TestEngines(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real engines")
	}
	rootfs := enginetest.Busybox(t)
	registry := enginetest.Registry(t, rootfs, ocispec.ImageConfig{
		Entrypoint: []string{"echo", "entrypoint"}, Cmd: []string{"cmd"}, User: "7:7", WorkingDir: "/elsewhere",
		Env: []string{"FROM_IMAGE=yes", "PATH=/bin"}, Volumes: map[string]struct{}{"/data": {}},
	})
	dir := t.TempDir()
	write(t, dir+"/registries.conf", fmt.Sprintf("[[registry]]\nlocation = %q\ninsecure = true\n", registry))
	t.Setenv("CONTAINERS_REGISTRIES_CONF", dir+"/registries.conf")
	t.Setenv("CONTAINERD_ADDRESS", enginetest.ContainerdSocket)
	t.Setenv("XDG_CACHE_HOME", dir)
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			if name != machine.OwnEngine().Name {
				machine.NeedRoot(t, name+" beside the user's own engine")
			}
			e, err := Open(t.Context(), name)
			if err != nil {
				t.Fatalf("%v; run scripts/setup.sh --tests", err)
			}
			defer e.Close()
			s := subject{Engine: e, name: name, session: rand.Text(), registry: registry, dockerConfig: t.TempDir()}
			t.Setenv("DOCKER_CONFIG", s.dockerConfig)
			s.importBusybox(t, rootfs)
			t.Run("stream", s.stream)
			t.Run("remove", s.remove)
			t.Run("failed start", s.failedStart)
			t.Run("pull", s.pull)
			t.Run("build", s.build)
			wait.Until(t, "no container is left", func() bool { return len(s.own(t)) == 0 })
			if err := errors.Join(e.Close(), e.Close()); err != nil {
				t.Error(err)
			}
		})
	}
}

// Fedora and RHEL ship a mounts.conf that copies the host's subscription keys into every container.
func TestPodmanBringsNoSubscriptionKeys(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real engines")
	}
	if machine.OwnEngine().Name != "podman" {
		machine.NeedRoot(t, "podman beside the user's own engine")
	}
	podman, err := exec.LookPath("podman")
	if err != nil {
		machine.Lacks(t, "the program podman")
	}
	dir := t.TempDir()
	write(t, dir+"/keys/key", "canary ")
	write(t, dir+"/mounts.conf", fmt.Sprintf("%s/keys:/run/secrets\n%[1]s/keys:/run/control\n", dir))
	write(t, dir+"/podman", fmt.Sprintf("#!/bin/sh\nexec %s --default-mounts-file %s/mounts.conf \"$@\"\n", podman, dir))
	if err := os.Chmod(dir+"/podman", 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	e, err := finder{cache: dir}.startPodman(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	s := subject{Engine: e, session: rand.Text()}
	s.importBusybox(t, enginetest.Busybox(t))
	if got := s.output(t, busybox, "cat /run/control/key /run/secrets/key"); got != "canary " {
		t.Errorf("the container read %q", got)
	}
	wait.Until(t, "no container is left", func() bool { return len(s.own(t)) == 0 })
}

func (s subject) importBusybox(t *testing.T, rootfs []byte) {
	if _, err := s.Image(t.Context(), busybox); errors.Is(err, engine.ErrNoImage) {
		if err := s.Import(t.Context(), busybox, bytes.NewReader(rootfs)); err != nil {
			t.Fatal(err)
		}
	}
}

func (s subject) spec(image, script string) engine.Spec {
	return engine.Spec{
		Image: image, Command: []string{"/bin/sh", "-c", script},
		Labels: map[string]string{engine.SessionLabel: s.session, engine.StoreLabel: "store"},
	}
}

func (s subject) start(t *testing.T, spec engine.Spec) engine.Container {
	t.Helper()
	c, err := s.Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(c.Close(), c.Close()); err != nil {
			t.Error(err)
		}
	})
	return c
}

func (s subject) output(t *testing.T, image, script string) string {
	t.Helper()
	output, err := io.ReadAll(s.start(t, s.spec(image, script)))
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

func (s subject) own(t *testing.T) []engine.Record {
	t.Helper()
	records, err := s.Containers(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(records, func(r engine.Record) bool { return r.Session != s.session })
}

// forget removes an image that a test made.
func (s subject) forget(t *testing.T, ref string) {
	t.Cleanup(func() {
		command := []string{s.name, "rmi", "--force", ref}
		if s.name == "containerd" {
			command = []string{"ctr", "--address", enginetest.ContainerdSocket, "images", "rm", ref}
		}
		_ = exec.Command(command[0], command[1:]...).Run() // It may never have been made.
	})
}

// Each byte is echoed before the next is sent, so Podman's detach keys, 0x10 and 0x11, arrive as separate reads.
func (s subject) stream(t *testing.T) {
	c := s.start(t, s.spec(busybox, "dd bs=1 count=256 2>/dev/null; echo complaint >&2; exit 3"))
	for value := range 256 {
		got := []byte{byte(value)}
		if _, err := c.Write(got); err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadFull(c, got); err != nil || got[0] != byte(value) {
			t.Fatalf("byte %#x came back as %#x, %v", value, got[0], err)
		}
	}
	if rest, err := io.ReadAll(c); err != nil || len(rest) > 0 {
		t.Errorf("after the last byte: %q, %v", rest, err)
	}
	if exit, err := c.Wait(t.Context()); err != nil || exit != (engine.Exit{Code: 3}) || c.Stderr() != "complaint\n" {
		t.Errorf("exit %+v, %v, with stderr %q", exit, err, c.Stderr())
	}
}

func (s subject) remove(t *testing.T) {
	c := s.start(t, s.spec(busybox, "exec sleep 600"))
	if !slices.ContainsFunc(s.own(t), func(r engine.Record) bool { return r.ID == c.ID() && r.Store == "store" && !r.Created.IsZero() }) {
		t.Errorf("%s is not among %+v", c.ID(), s.own(t))
	}
	if err := errors.Join(s.Remove(t.Context(), c.ID()), s.Remove(t.Context(), c.ID())); err != nil {
		t.Fatal(err)
	}
	if exit, err := c.Wait(t.Context()); err != nil || exit != (engine.Exit{Code: engine.ExitKilled}) {
		t.Errorf("exit %+v, %v", exit, err)
	}
}

func (s subject) failedStart(t *testing.T) {
	s.session = rand.Text()
	missing := filepath.Join(t.TempDir(), "missing")
	for want, change := range map[string]func(*engine.Spec){
		"no such image":  func(spec *engine.Spec) { spec.Image = "localhost/sandbox-test-missing:1" },
		`"no-such-kind"`: func(spec *engine.Spec) { spec.Runtime = "no-such-kind" },
		`"/bin/false"`:   func(spec *engine.Spec) { spec.Runtime = "/bin/false" },
		missing:          func(spec *engine.Spec) { spec.Mounts = []engine.Mount{{Source: missing, Target: "/a"}} },
	} {
		spec := s.spec(busybox, "cat")
		change(&spec)
		_, err := s.Start(t.Context(), spec)
		kind, hint := fault.Describe(err)
		needsHint := want != missing
		if kind != fault.Startup || !strings.Contains(err.Error(), want) || (needsHint && hint == "") {
			t.Errorf("want an error naming %s, with a fix; got %v (%s)", want, err, hint)
		}
	}
	if _, err := os.Stat(missing); err == nil {
		t.Error("a missing mount source was created")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Start(ctx, s.spec(busybox, "cat")); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled start gave %v", err)
	}
	if left := s.own(t); len(left) > 0 {
		t.Errorf("left behind: %+v", left)
	}
}

func (s subject) pull(t *testing.T) {
	ref := s.registry + "/app:1"
	s.forget(t, ref)
	err := s.Pull(t.Context(), ref, io.Discard)
	if _, hint := fault.Describe(err); err == nil || !strings.Contains(err.Error(), "refused") || !strings.Contains(hint, "login "+s.registry) {
		t.Fatalf("without a login: %v (%s)", err, hint)
	}
	write(t, s.dockerConfig+"/config.json",
		fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, s.registry, enginetest.RegistryUser, enginetest.RegistryPassword))
	if err := s.Pull(t.Context(), s.registry+"/app:2", io.Discard); err == nil || !strings.Contains(err.Error(), "does not have") {
		t.Errorf("an unknown tag gave %v", err)
	}
	var progress strings.Builder
	if err := s.Pull(t.Context(), ref, &progress); err != nil || progress.Len() == 0 {
		t.Fatalf("with the login: %v, and progress %q", err, &progress)
	}
	image, err := s.Image(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	list, err := s.ListImages(t.Context())
	if !slices.ContainsFunc(list, func(i engine.Image) bool { return i.Ref == ref && i.ID == image.ID && i.Size > 0 }) {
		t.Errorf("%+v is not among %+v, %v", image, list, err)
	}
	got := s.output(t, image.ID, `echo $0 $FROM_IMAGE $PWD $(id -u); touch /data/x 2>/dev/null && echo writable volume`)
	if want := fmt.Sprintln("/bin/sh yes /", os.Getuid()); got != want {
		t.Errorf("of the image's settings only the environment should hold: got %q, want %q", got, want)
	}
}

func (s subject) build(t *testing.T) {
	const tag = "localhost/sandbox-test-engine:built"
	var progress strings.Builder
	build := func(dockerfile string) error {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		_ = w.WriteHeader(&tar.Header{Name: "Recipe", Mode: 0o644, Size: int64(len(dockerfile))})
		_, _ = w.Write([]byte(dockerfile))
		_ = w.Close()
		return s.Build(t.Context(), engine.Build{Tag: tag, Context: &archive, Dockerfile: "Recipe", Args: map[string]string{"WORD": s.session}}, &progress)
	}
	err := build("FROM " + busybox + "\nARG WORD\nENV SAID=$WORD \x1b[2J=1\n")
	if s.name == "containerd" {
		if _, hint := fault.Describe(err); !errors.Is(err, errors.ErrUnsupported) || hint == "" {
			t.Errorf("got %v (%s)", err, hint)
		}
		return
	}
	s.forget(t, tag)
	if err != nil || !strings.Contains(progress.String(), "ARG WORD") || strings.Contains(progress.String(), "\x1b") {
		t.Fatalf("%v, with progress %q", err, &progress)
	}
	if got := s.output(t, tag, "echo $SAID"); got != s.session+"\n" {
		t.Errorf("the build's argument came out as %q", got)
	}
	if err := build("FROM " + busybox + "\nCOPY missing /\n"); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("a failing build gave %v", err)
	}
}
