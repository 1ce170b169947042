package harness

import (
	"bytes"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/machine"
)

// Busybox returns an image that holds this machine's static busybox and nothing else. It is made once and kept.
func Busybox(t testing.TB) string {
	t.Helper()
	const ref = "localhost/sandbox-test/busybox:1"
	ImportOnce(t, ref, func() []byte { return enginetest.Busybox(t) })
	return ref
}

// EmptyImage returns an image that holds no file. It is made once and kept.
func EmptyImage(t testing.TB) string {
	t.Helper()
	const ref = "localhost/sandbox-test/empty:1"
	// Two blocks of zeros are a tar archive of nothing.
	ImportOnce(t, ref, func() []byte { return make([]byte, 2*512) })
	return ref
}

// ImportOnce makes an image from a tar archive, unless the engine has it. Each setting is a line of a Dockerfile.
func ImportOnce(t testing.TB, ref string, archive func() []byte, settings ...string) {
	t.Helper()
	if machine.Client("image", "inspect", ref).Run() == nil {
		return
	}
	args := []string{"import"}
	for _, setting := range settings {
		args = append(args, "--change", setting)
	}
	load := machine.Client(append(args, "-", ref)...)
	load.Stdin = bytes.NewReader(archive())
	if out, err := load.CombinedOutput(); err != nil {
		t.Fatalf("docker import: %v: %s", err, out)
	}
}
