//go:build linux

package engines_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

// serviceImage gives the engine a busybox whose entrypoint is a shell, and whose working folder is a volume.
func (w world) serviceImage(t *testing.T) string {
	rootfs := enginetest.Busybox(t)
	if w.target.Client == "ctr" || w.target.IsCluster() {
		registry := enginetest.Registry(t, rootfs, ocispec.ImageConfig{
			Entrypoint: []string{"/bin/sh", "-c"}, WorkingDir: "/site", Volumes: map[string]struct{}{"/site": {}},
		})
		login := base64.StdEncoding.EncodeToString([]byte(enginetest.RegistryUser + ":" + enginetest.RegistryPassword))
		w.Write(w.Home+"/.docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry, login))
		if w.target.IsCluster() {
			giveToNode(t, registry+"/app:1")
		} else {
			t.Cleanup(func() { _ = w.target.Command(w.Env, "images", "remove", registry+"/app:1").Run() })
		}
		return registry + "/app:1"
	}
	const ref = "localhost/sandbox-test-service:1"
	if w.target.Adopt(t, w.target.Command(w.Env, "image", "inspect", ref), w.Root).Run() == nil {
		return ref
	}
	load := w.target.Command(w.Env, "import", "--change", `ENTRYPOINT ["/bin/sh", "-c"]`, "--change", "WORKDIR /site", "--change", "VOLUME /site", "-", ref)
	load.Stdin = bytes.NewReader(rootfs)
	if out, err := w.target.Adopt(t, load, w.Root).CombinedOutput(); err != nil {
		t.Fatalf("import the image: %v: %s", err, out)
	}
	return ref
}

// service shows that a service owns its volume, answers under both names, and ends when the host gets SIGKILL.
func service(t *testing.T, w world) {
	const script = `trap "" HUP INT TERM; chmod 700 . && echo "served by $(id -un) from $PWD" >index.html && httpd -f -p 8080`
	w.use("standard", fmt.Sprintf("services: {web: {image: %q, ports: [8080], command: [%q]}}", w.serviceImage(t), script))
	p := w.Start(w.command("exec", "--", "sh", "-c", "curl -sS web:8080 localhost:8080 >answers 2>&1; touch asked; sleep 600"))
	wait.Until(t, "the command has asked", func() bool { return w.Exists(w.written("asked")) })
	const answer = "served by sandbox from /site\n"
	if got := w.Read(w.written("answers")); got != answer+answer {
		t.Errorf("got %q", got)
	}
	wait.Until(t, "the engine lists two containers", func() bool { return len(w.containers()) == 2 })
	p.Kill()
	if w.target.IsCluster() {
		w.awaitEndedPods()
	}
	if w.target.Client == "ctr" {
		// Its records stay until the next session removes them.
		wait.Until(t, "the service's processes are gone", func() bool { return !running("httpd\x00-f\x00-p\x008080", "") })
		w.use("standard", "")
		w.sh("true")
	}
}
