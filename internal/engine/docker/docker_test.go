package docker

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/enginetest"
)

const capable = `"OSType": "linux", "NCPU": 2, "MemoryLimit": true, "SwapLimit": true, "CpuCfsQuota": true, "PidsLimit": true`

// requested returns what a stand-in daemon that describes itself with info is asked to create.
func requested(t *testing.T, socket, info string) (container.CreateRequest, []string) {
	t.Helper()
	socket = enginetest.ShortDir(t) + socket
	requests := make(chan container.CreateRequest, 1)
	mux := enginetest.StandIn("{" + capable + ", " + info + "}")
	mux.HandleFunc("/v1.44/images/", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"Id": "image"}`)) })
	mux.HandleFunc("/v1.44/containers/create", func(w http.ResponseWriter, r *http.Request) {
		var request container.CreateRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		requests <- request
		_, _ = w.Write([]byte(`{"Id": "container"}`))
	})
	enginetest.Serve(t, socket, mux)
	e, err := Open(t.Context(), socket)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	e.daemon, err = e.describeDocker(t.Context(), socket, 1000, 100)
	if err != nil {
		t.Fatal(err)
	}
	spec, err := e.daemon.fit(engine.Spec{Image: "app", Memory: 1 << 30, CPUs: 8, PIDs: 99, Mounts: []engine.Mount{{Source: "/w", Target: "/w"}}})
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := e.createDocker(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
	return <-requests, spec.warnings
}

func TestAnOrdinaryDaemonGetsEveryLimit(t *testing.T) {
	request, warnings := requested(t, "/d.sock", `"SecurityOptions": ["name=seccomp,profile=builtin"]`)
	host := request.HostConfig
	if host.Memory != 1<<30 || host.MemorySwap != 1<<30 || *host.PidsLimit != 99 {
		t.Errorf("the limits are %+v", host.Resources)
	}
	if host.NanoCPUs != 2e9 {
		t.Errorf("a daemon with two processors was asked for %d nanoCPUs", host.NanoCPUs)
	}
	if request.User != "1000:100" || host.UsernsMode != "" {
		t.Errorf("the user is %s, in the namespace %q", request.User, host.UsernsMode)
	}
	if slices.Contains(host.SecurityOpt, "label=disable") {
		t.Error("SELinux is turned off where there is none")
	}
	if len(warnings) > 0 {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestDockerDesktopForLinuxRunsAsRoot(t *testing.T) {
	request, _ := requested(t, "/.docker/desktop/docker.sock", `"OperatingSystem": "Docker Desktop"`)
	if request.User != "0:0" {
		t.Errorf("the user is %s", request.User)
	}
}

func TestWithSELinuxNothingIsRelabelled(t *testing.T) {
	request, _ := requested(t, "/d.sock", `"SecurityOptions": ["name=selinux"]`)
	host := request.HostConfig
	if !slices.Contains(host.SecurityOpt, "label=disable") || len(host.Binds) > 0 {
		t.Errorf("the options are %q, and the binds %q", host.SecurityOpt, host.Binds)
	}
}

func TestADaemonThatRemapsUsersKeepsOurs(t *testing.T) {
	request, _ := requested(t, "/d.sock", `"SecurityOptions": ["name=userns"]`)
	if request.HostConfig.UsernsMode != "host" {
		t.Errorf("the user namespace is %q", request.HostConfig.UsernsMode)
	}
}

func TestARootlessDaemonWithoutCgroupsGetsNoLimit(t *testing.T) {
	request, warnings := requested(t, "/d.sock", `"CgroupDriver": "none", "SecurityOptions": ["name=seccomp", "name=rootless"]`)
	host := request.HostConfig
	if host.Memory != 0 || host.NanoCPUs != 0 || host.PidsLimit != nil {
		t.Errorf("the limits are %+v", host.Resources)
	}
	if request.User != "0:0" || len(warnings) > 0 {
		t.Errorf("the user is %s, and the warnings are %q", request.User, warnings)
	}
}

func TestADaemonWithoutSeccompGetsAWarning(t *testing.T) {
	_, warnings := requested(t, "/d.sock", `"SecurityOptions": ["name=seccomp,profile=unconfined"]`)
	if !strings.Contains(strings.Join(warnings, ""), "seccomp") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestPodmanWithSELinux(t *testing.T) {
	off := daemon{}.configurePodman(plan{})
	on := daemon{SELinux: true}.configurePodman(plan{})
	if off.SELinux != nil || !slices.Equal(on.SELinux, []string{"disable"}) {
		t.Errorf("off %q, on %q", off.SELinux, on.SELinux)
	}
}

func TestLimitsAreAskedForOnEveryConnection(t *testing.T) {
	socket := enginetest.ShortDir(t) + "/d.sock"
	var daemon atomic.Pointer[http.ServeMux]
	enginetest.Serve(t, socket, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		daemon.Load().ServeHTTP(w, r)
	}))
	for _, limits := range []bool{false, true} {
		daemon.Store(enginetest.StandIn(fmt.Sprintf(
			`{"OSType": "linux", "OperatingSystem": "Docker Desktop", "Architecture": "aarch64", "MemoryLimit": %t}`, limits)))
		e, err := Open(t.Context(), socket)
		if err != nil {
			t.Fatal(err)
		}
		_ = e.Close()
		if info := e.Info(); e.daemon.Memory != limits || info.Arch != "arm64" || info.Native {
			t.Errorf("the daemon said MemoryLimit=%t, and we hold %+v", limits, e.daemon)
		}
	}
}

func TestVolumes(t *testing.T) {
	p := plan{Spec: engine.Spec{Mounts: []engine.Mount{{Target: "/tmp"}, {Target: "/src/app"}}}}
	if err := p.coverVolumes([]string{"/tmp", "/src", "/tmpfiles"}); err != nil || !slices.Equal(p.blanks, []string{"/src", "/tmpfiles"}) {
		t.Errorf("got %q, %v", p.blanks, err)
	}
	if err := p.coverVolumes([]string{"/src/app/node_modules"}); err == nil {
		t.Error("a volume may cover a part of the workspace")
	}
}

func TestSubmounts(t *testing.T) {
	p := plan{Spec: engine.Spec{Mounts: []engine.Mount{
		{Source: "/a", Target: "/in"}, {Source: "/mask", Target: "/in/src"}, {Source: "/b", Target: "/b"}, {Source: "/bin", Target: "/x"},
	}}}
	p.coverSubmounts([]string{"/", "/a/lib/inner", "/a/lib", "/a/lib", "/a/src/disk", "/ab", "/b", "/bin/sh"})
	if !slices.Equal(slices.Compact(p.recursive), []string{"/in", "/x"}) {
		t.Errorf("the recursive mounts are %q", p.recursive)
	}
	if !slices.Equal(p.blanks, []string{"/in/lib"}) {
		t.Errorf("the covered folders are %q", p.blanks)
	}
	if added := p.Mounts[4:]; !slices.Equal(added, []engine.Mount{{Source: os.DevNull, Target: "/x/sh"}}) {
		t.Errorf("the covered files are %+v", added)
	}
}
