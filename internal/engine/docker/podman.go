package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/docker/client"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

const libpodAPI = "/v4.0.0/libpod"

// address returns the URL of a request that Docker's client cannot make. On a remote engine it has that client's host,
// so that both use the same connections: over ssh each new one is a login.
func (e *Engine) address(route string) string {
	daemon, err := client.ParseHostURL(e.api.DaemonHost())
	if err != nil || daemon.Scheme == "unix" {
		return "http://engine" + route
	}
	return "http://" + daemon.Host + route
}

// answersAsPodman asks the daemon which of the two it is.
func (e *Engine) answersAsPodman(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, e.address("/_ping"), nil)
	if err != nil {
		return false
	}
	response, err := e.api.HTTPClient().Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.Header.Get("Libpod-Api-Version") != ""
}

// libpod calls Podman's own API. A nil body makes it a GET.
func (e *Engine) libpod(ctx context.Context, route string, body []byte, answer any) error {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, e.address(libpodAPI+route), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := e.api.HTTPClient().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	const maxAnswer = 4 << 20
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))
	if response.StatusCode < http.StatusMultipleChoices {
		return decoder.Decode(answer)
	}
	failure := struct{ Message string }{response.Status}
	_ = decoder.Decode(&failure) // The status stands in for a body that is not Podman's.
	return errors.New(failure.Message)
}

// describePodman does not ask the compatible API, which claims limits that a rootless Podman cannot apply.
func (e *Engine) describePodman(ctx context.Context) (daemon, error) {
	var info struct {
		Host struct {
			Arch, Hostname, Kernel, CgroupVersion, CgroupManager string
			CgroupControllers                                    []string
			CPUs                                                 int
			Security                                             struct{ Rootless, SeccompEnabled, SELinuxEnabled bool }
		}
		Version struct{ Version string }
	}
	if err := e.libpod(ctx, "/info", nil, &info); err != nil {
		return daemon{}, err
	}
	// An older one would pass over settings that it does not know, and say nothing.
	first, _, _ := strings.Cut(info.Version.Version, ".")
	if major, _ := strconv.Atoi(first); major < 4 {
		return daemon{}, fault.New(fault.Startup, fmt.Errorf("podman %s is too old", info.Version.Version),
			"Install Podman 4 or later, or use --engine docker.")
	}
	host := info.Host
	// An ordinary user can set limits only in a cgroup that systemd has delegated.
	delegated := !host.Security.Rootless || (host.CgroupVersion == "v2" && host.CgroupManager == "systemd")
	controls := func(name string) bool { return delegated && slices.Contains(host.CgroupControllers, name) }
	return daemon{
		Info: engine.Info{
			Name: engine.Podman, Version: info.Version.Version, Arch: host.Arch, CPUs: host.CPUs, Rootless: host.Security.Rootless,
			Native: native(host.Kernel, host.Hostname), UID: os.Getuid(), GID: os.Getgid(),
		},
		SELinux: host.Security.SELinuxEnabled, Seccomp: host.Security.SeccompEnabled,
		Memory: controls("memory"), Swap: controls("memory"), CPU: controls("cpu"), PIDs: controls("pids"),
	}, nil
}

// createPodman does not use the compatible API, which breaks on a comma in a path and cannot ignore volumes.
func (e *Engine) createPodman(ctx context.Context, spec plan) (id string, warnings []string, err error) {
	image, err := e.cachedImage(ctx, spec.Image)
	if err != nil {
		return "", nil, err
	}
	spec.Image = strings.TrimPrefix(image.ID, "sha256:")
	body, err := json.Marshal(e.daemon.configurePodman(spec))
	if err != nil {
		return "", nil, err
	}
	var created struct {
		ID       string
		Warnings []string
	}
	err = e.libpod(ctx, "/containers/create", body, &created)
	if err == nil && spec.Runtime != "" {
		err = e.checkPodmanRuntime(ctx, created.ID, spec.Runtime)
	}
	if err == nil {
		// Attaching would do this too, but would not tell why it failed.
		err = e.libpod(ctx, "/containers/"+created.ID+"/init", []byte{}, nil)
	}
	return created.ID, created.Warnings, err
}

// checkPodmanRuntime is needed because the service takes its default runtime whatever is asked for, and says nothing.
func (e *Engine) checkPodmanRuntime(ctx context.Context, id, want string) error {
	var created struct{ OCIRuntime string }
	if err := e.libpod(ctx, "/containers/"+id+"/json", nil, &created); err != nil {
		return err
	}
	if path.Base(created.OCIRuntime) == want {
		return nil
	}
	return fault.New(fault.Startup, fmt.Errorf("podman would use the runtime %q, and not %q", created.OCIRuntime, want),
		fmt.Sprintf("Use --engine docker, or set runtime = %q under [engine] in containers.conf. Or take `runtime` out of the profile.", want))
}
