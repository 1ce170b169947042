//go:build linux

package engines_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func dockerWorld(t *testing.T) world {
	machine.NeedDocker(t)
	return newWorld(t, enginetest.Own(), harness.Binary())
}

// needEngineHere ends a test that uses the image `host`, or whose server on loopback the engine itself must reach.
func needEngineHere(t *testing.T) {
	if enginetest.Own().InVM {
		machine.Lacks(t, "an engine outside a VM")
	}
}

func TestNoEngine(t *testing.T) {
	t.Parallel()
	w := dockerWorld(t)
	w.Model()
	w.Setenv("DOCKER_HOST=unix://" + w.Root + "/absent.sock")
	w.run("exec", "--", "true").Exits(125).Says("no container engine is running", "Start it, or unset DOCKER_HOST")
	w.run("doctor").Exits(1).Says("problem  engine", "fix: Start it", "1 problem stops a run")
	w.Setenv("DOCKER_HOST=tcp://engine.invalid:2375")
	w.run("exec", "--", "true").Exits(125).Says("without verified TLS", "unset DOCKER_HOST")
}

func TestSocketNotPermitted(t *testing.T) {
	t.Parallel()
	machine.NeedRoot(t, "a second user")
	target := rootlessPodman(t)
	w := newWorld(t, target, enginetest.Reachable(t, harness.Binary()))
	socket := filepath.Join(filepath.Dir(w.binary), "docker.sock")
	enginetest.Serve(t, socket, enginetest.StandIn(`{"OSType": "windows"}`))
	w.Setenv("SANDBOX_ENGINE=docker", "DOCKER_HOST=unix://"+socket)
	for mode, want := range map[os.FileMode][]string{0o660: {"not permitted", "usermod -aG docker"}, 0o666: {"windows containers"}} {
		must.Succeed(t, os.Chmod(socket, mode))
		w.run("exec", "--", "true").Exits(125).Says(want...)
	}
}

func TestImageMissingAndPullRefused(t *testing.T) {
	needEngineHere(t)
	t.Parallel()
	w := dockerWorld(t)
	w.run("exec", "--image", "localhost/sandbox-test-absent:1", "--", "true").Exits(125).Says("no such image", "sandbox image list")

	host := enginetest.Registry(t, enginetest.Busybox(t), ocispec.ImageConfig{})
	ref := host + "/app:1"
	t.Cleanup(func() { _ = w.target.Command(w.Env, "rmi", "--force", ref).Run() })
	w.run("exec", "--image", ref, "--", "true").Exits(125).Says("the registry refused", "docker login "+host)
	w.Write(w.Home+"/.docker/config.json", `{"credsStore": "test"}`)
	w.Write(w.Home+"/bin/docker-credential-test",
		fmt.Sprintf("#!/bin/sh\necho '{\"Username\": %q, \"Secret\": %q}'\n", enginetest.RegistryUser, enginetest.RegistryPassword))
	w.Setenv("PATH=" + w.Home + "/bin:" + os.Getenv("PATH"))
	w.sh("echo pulled-and-ran", "--image", ref).Says("Downloaded", "pulled-and-ran").Omits(enginetest.RegistryPassword)
}

func TestMissingRuntime(t *testing.T) {
	t.Parallel()
	w := dockerWorld(t)
	w.use("standard", "runtime: no-such-kind")
	w.run("exec", "--", "true").Exits(125).Says(`no runtime named "no-such-kind"`, "daemon.json")
}

// An engine in a VM that lacks the folder mounts an empty one. Here a relay to the real Docker swaps the source.
func TestFolderNotShared(t *testing.T) {
	needEngineHere(t)
	machine.NeedDocker(t)
	t.Parallel()
	u := harness.New(t)
	u.Write("README", "hello\n")
	u.Model()
	host := machine.DockerHost()
	relay := func(source string) string {
		socket := enginetest.ShortDir(t) + "/docker.sock"
		enginetest.Serve(t, socket, &httputil.ReverseProxy{
			FlushInterval: -1,
			Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
				return net.Dial("unix", strings.TrimPrefix(host, "unix://"))
			}},
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker"
				if strings.HasSuffix(r.In.URL.Path, "/containers/create") {
					body, _ := io.ReadAll(r.In.Body)
					body = bytes.ReplaceAll(body, fmt.Appendf(nil, `"Source":%q`, u.Workspace), fmt.Appendf(nil, `"Source":%q`, source))
					r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
				}
			},
		})
		return "DOCKER_HOST=unix://" + socket
	}
	u.Setenv("SANDBOX_ENGINE=docker", "SANDBOX_PROFILE=standard", relay(u.Workspace))
	u.Run("exec", "--", "cat", "README").OK().Says("hello")
	u.Setenv(relay(t.TempDir()))
	u.Run("exec", "--", "ls").Exits(125).Says("does not see the files", "share that folder")
	u.Run("doctor").Exits(1).Says("problem  docker", "fix: If the engine runs in a VM")
}

func TestDoctor(t *testing.T) {
	machine.NeedRoot(t, "three engines side by side")
	t.Parallel()
	u := harness.New(t)
	u.Write("README", "hello\n")
	u.Setenv("SANDBOX_ENGINE=docker")
	u.Run("doctor").Exits(1).Says("problem  model", "fix: Set GEMINI_API_KEY", "ok       docker", "1 problem stops a run")

	model := u.Model()
	u.Profile("small", "extends: untrusted\nlimits: {memory: 300m, cpus: 1, pids: 123}\n")
	u.Setenv("SANDBOX_ENGINE=", "CONTAINERD_ADDRESS="+enginetest.ContainerdSocket)
	all := u.Run("doctor", "--profile", "small").OK().
		Says("ok       docker", "ok       podman", "ok       containerd", "ok       image       host", "Ready to run").Omits(model.Key())
	for _, line := range []string{
		"limits: memory 300MiB, cpus 1, pids 123", "guards: loopback only, read-only root, no capabilities, no new privileges, seccomp",
	} {
		if strings.Count(all.Stdout, line) != 3 {
			t.Errorf("want %q for each engine from %s", line, all)
		}
	}

	u.Setenv("SANDBOX_ENGINE=docker")
	u.Run("doctor", "-C", u.Home, "--image", "localhost/sandbox-test-absent:1").Exits(1).
		Says("warning  folder", "--allow-broad-mount", "problem  image", "ok       docker", "1 problem stops a run")
	u.Write(u.ConfigPath("settings.json"), "{ broken")
	u.Run("doctor").Exits(1).Says("problem  settings", "settings.json", "ok       docker")
	if ids, err := u.Store().IDs(); err != nil || len(ids) > 0 || len(model.Requests()) > 0 {
		t.Errorf("doctor left the sessions %q (%v), and made %d requests", ids, err, len(model.Requests()))
	}
}
