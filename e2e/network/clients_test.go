package network

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestCurlByEveryKindOfProxy(t *testing.T) {
	u := newUser(t)
	page := files{"/": strings.Repeat("x", 100_000)}
	plain, secure := u.Serve(page), u.ServeTLS(page)
	script := fmt.Sprintf(`for url in %s %s; do for how in "" --proxytunnel "--proxy socks5h://${HTTP_PROXY#http://}"; do
		curl -fsS $how $url | wc -c; done; done`, plain.URL, secure.URL)

	if r := u.sh(script).Says("403"); r.Stdout != strings.Repeat("0\n", 6) || plain.Requests.Load()+secure.Requests.Load() != 0 {
		t.Fatalf("without a grant: %s", r)
	}
	if records := u.records(secure); len(records) != 3 || records[0].Allowed || records[0].Flag != "--allow-host "+secure.Host {
		t.Errorf("recorded %+v", records)
	}

	if r := u.sh(script, plain, secure); r.Stdout != strings.Repeat("100000\n", 6) {
		t.Fatalf("with a grant: %s", r)
	}
	protocols := map[string]int{}
	for _, n := range append(u.records(plain), u.records(secure)...) {
		protocols[n.Protocol]++
		if !n.Allowed || n.By != event.ByFlag || n.Sent == 0 || n.Received < 100_000 || n.Received > 110_000 {
			t.Errorf("recorded %+v", n)
		}
	}
	if got := fmt.Sprint(protocols); got != "map[connect:3 http:1 socks5:2]" {
		t.Errorf("recorded %s", got)
	}
}

func TestAGrantOpensNothingElse(t *testing.T) {
	u := newUser(t)
	s := u.ServeTLS(files{"/": "reached"})
	u.sh(fmt.Sprintf(`
		curl -fsS --noproxy '*' -k https://127.0.0.1:%[1]s || echo no way round
		curl -fsS --noproxy '' -k https://127.0.0.1:%[1]s || echo no other spelling
		curl -fsS -k --connect-to ::%[2]s https://other.test || echo no other name
		curl -fsS %[3]s`, s.Port, s.Host, s.URL), s).OK().Says("no way round", "no other spelling", "no other name", "reached")
	if n := s.Requests.Load(); n != 1 {
		t.Errorf("the server got %d requests", n)
	}
}

// gitServer returns git's own server for a repository with one commit, and the repository's folder.
func (u user) gitServer() (http.Handler, string) {
	origin := filepath.Join(u.Root, "origin")
	u.Write(filepath.Join(origin, "README"), "from the origin\n")
	u.Git("-C", origin, "init")
	u.Git("-C", origin, "add", ".")
	u.Git("-C", origin, "commit", "-m", "First")
	u.Git("-C", origin, "config", "http.receivepack", "true")
	git, err := exec.LookPath("git")
	must.Succeed(u.T, err)
	return &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + u.Root, "GIT_HTTP_EXPORT_ALL=1"}}, origin
}

func TestGitClone(t *testing.T) {
	u := newUser(t)
	backend, _ := u.gitServer()
	plain, secure := u.Serve(backend), u.ServeTLS(backend)
	script := fmt.Sprintf("cd /tmp; git clone -q %s/origin a; git clone -q %s/origin b; cat a/README b/README", secure.URL, plain.URL)
	u.refused(secure, script, plain)
	u.sh(script, plain, secure).OK().Says("from the origin\nfrom the origin\n")
}

func TestGitPushWithABrokeredCredential(t *testing.T) {
	u := newUser(t)
	const token = "canary-5d1c9e7b30"
	backend, origin := u.gitServer()
	s := u.ServeTLS(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != token:
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/echo":
			fmt.Fprintln(w, "you sent", password)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	other := u.ServeTLS(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		fmt.Fprintln(w, "the other got", password)
	}))
	u.Setenv("GIT_TOKEN=" + token)
	u.Profile("push", fmt.Sprintf("extends: untrusted\ncredentials:\n  - env: GIT_TOKEN\n    hosts: [%q]\n", s.Host))
	push := fmt.Sprintf(`cd /tmp; git clone -q https://me:$GIT_TOKEN@%s/origin; cd origin
		git -c user.name=Agent -c user.email=agent@example.com commit -q --allow-empty -m Second
		git push -q origin HEAD:refs/heads/pushed
		`, s.Host)

	u.sh("GIT_TOKEN=guess; "+push, s).Exits(128).Says("Authentication failed")
	u.Setenv("SANDBOX_PROFILE=push")
	u.refused(s, push)
	u.sh(push+fmt.Sprintf(`env; cat .git/config; curl -fsS -u me:$GIT_TOKEN %s/echo %s`, s.URL, other.URL), s, other).
		OK().Says("GIT_TOKEN=sandbox_placeholder_", "you sent ****", "the other got sandbox_placeholder_").Omits(token)
	if got := u.Git("-C", origin, "log", "-1", "--format=%s", "pushed"); got != "Second" {
		t.Errorf("the pushed commit is %q", got)
	}
	if out, _ := exec.Command("grep", "-rl", token, u.Home).Output(); len(out) != 0 {
		t.Errorf("the value is in %s", out)
	}
}
