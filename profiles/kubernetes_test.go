package profiles_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/profiles"
)

func TestOnlyTheUsersOwnProfileChoosesACluster(t *testing.T) {
	load := func(path, text string) (profiles.Profile, error) {
		return profiles.Loader{Dir: "/own", Read: func(string) ([]byte, error) { return []byte(text), nil }}.Load(path)
	}
	const text = `kubernetes: {context: "", namespace: agents, runtime_class: gvisor, start_timeout: 10m, volume_size: 2g, storage_class: fast}`
	want := profiles.Kubernetes{Namespace: "agents", RuntimeClass: "gvisor", StartTimeout: 10 * time.Minute, VolumeSize: 2 << 30, StorageClass: "fast"}
	if p, err := load("/own/a.yaml", text); err != nil || p.Kubernetes != want {
		t.Errorf("got %+v, %v", p.Kubernetes, err)
	}
	if _, err := load("/project/a.yaml", text); err == nil || !strings.Contains(err.Error(), "your own settings folder") {
		t.Errorf("a project's file gave %v", err)
	}
	if _, err := load("/own/a.yaml", "kubernetes: {namespace: ../other}"); err == nil || !strings.Contains(err.Error(), "is not a name") {
		t.Errorf("a path for a namespace gave %v", err)
	}
}
