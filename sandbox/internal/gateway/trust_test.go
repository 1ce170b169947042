package gateway

import (
	"bytes"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/profiles"
)

func TestTheAuthoritiesAreIdleUntilAConnectionNeedsThem(t *testing.T) {
	ruled := allow("a.test")
	ruled.Network.Rules = []profiles.Rule{{Host: "a.test", Methods: []string{"GET"}}}
	brokered := allow("a.test")
	brokered.Credentials = []profiles.Credential{{Env: "TOKEN", Hosts: []string{"a.test"}}}
	brokered.Getenv = environment("TOKEN=canary-31f0c2")
	answering := allow()
	answering.AnswerAll = true
	for _, c := range []struct {
		name           string
		config         Config
		company, grant string
		idle           bool
	}{
		{name: "a plain host", config: allow("a.test"), idle: true},
		{name: "a host granted later", config: allow(), grant: "a.test", idle: true},
		{name: "both groups", config: allow("@downloads", "@packages"), idle: true},
		{name: "downloads", config: allow("@downloads")},
		{name: "downloads granted later", config: allow(), grant: "@downloads"},
		{name: "a rule", config: ruled},
		{name: "a credential", config: brokered},
		{name: "every host answered in its place", config: answering},
		{name: "a company's authority", config: allow("a.test"), company: "CERTIFICATE"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, c.config)
			w.trust.extra = func() []byte { return []byte(c.company) } // whatever this machine has
			if c.grant != "" {
				if err := w.Grant(c.grant); err != nil {
					t.Fatal(err)
				}
			}
			if got := w.AuthoritiesIdle(); got != c.idle {
				t.Errorf("idle is %v", got)
			}
		})
	}
}

func TestAuthoritiesAreFoundInSubfolders(t *testing.T) {
	ca, dir := newIssuer(t), t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "real/company"), os.DirFS(filepath.Dir(ca.file))); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("real", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(newTrust(environment("SSL_CERT_DIR="+dir+"/link")).extra(), ca.PEM()) {
		t.Error("it is not trusted")
	}
}

func TestOnlyCertificatesReachTheContainer(t *testing.T) {
	ca := newIssuer(t)
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("canary")})
	if err := os.WriteFile(ca.file, slices.Concat(key, ca.PEM(), ca.PEM()), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := certificatesIn([]string{ca.file, "/missing"}); !bytes.Equal(got, ca.PEM()) {
		t.Errorf("got %s", got)
	}
	t.Chdir(strings.TrimSuffix(ca.file, "ca.pem"))
	if got := certificatesIn([]string{"ca.pem"}); got != nil {
		t.Error("a file of the current folder was trusted")
	}
}
