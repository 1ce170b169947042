// Package clone tests sessions on a repository's URL. Every git server is the test's own, on loopback.
package clone

import (
	"io"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestMain(m *testing.M) { harness.Main(m) }

const token = "canary-5d1e07b9c2"

// forge is a user whose workspace is a repository, and a real git server that offers it.
type forge struct {
	*harness.User
	server *harness.Site
	// url is open to all, and private needs the token.
	url, private string
	// sawLate says that a path ending in /late was asked for, which git never does.
	sawLate atomic.Bool
}

func newForge(t *testing.T) *forge {
	t.Parallel()
	f := &forge{User: harness.New(t)}
	f.Git("init", "--quiet", "--initial-branch=main")
	f.commit("README", "first\n")
	git, err := exec.LookPath("git")
	must.Succeed(t, err)
	backend := func(prefix string) http.Handler {
		env := []string{"GIT_PROJECT_ROOT=" + filepath.Dir(f.Workspace), "GIT_HTTP_EXPORT_ALL=1"}
		return &cgi.Handler{Path: git, Args: []string{"http-backend"}, Root: prefix, Env: env, Stderr: io.Discard}
	}
	mux := http.NewServeMux()
	mux.Handle("/open/", backend("/open"))
	mux.Handle("/moved/", http.RedirectHandler("https://elsewhere.invalid/project/info/refs?service=git-upload-pack", http.StatusFound))
	mux.HandleFunc("/private/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend("/private").ServeHTTP(w, r)
	})
	f.server = f.ServeTLS(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if filepath.Base(r.URL.Path) == "late" {
			f.sawLate.Store(true)
		}
		mux.ServeHTTP(w, r)
	}))
	f.url = f.server.URL + "/open/project"
	f.private = f.server.URL + "/private/project"
	return f
}

func (f *forge) commit(name, content string) {
	f.Write(name, content)
	f.Git("add", name)
	f.Git("commit", "--quiet", "--message", name)
}

// keepsNothing checks that no session is left, the clone's own included.
func (f *forge) keepsNothing() {
	f.T.Helper()
	if ids, err := f.Store().IDs(); err != nil || len(ids) > 0 {
		f.T.Errorf("sessions are left: %v, %v", ids, err)
	}
}
