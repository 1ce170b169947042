package network

import (
	"net/http"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestAHostIsOnRecordBeforeItHearsAnything(t *testing.T) {
	u := newUser(t)
	s := u.serve("http", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-r.Context().Done()
		}
	}))
	p := u.Start(u.Command("exec", "--allow-host", s.host, "--", "curl", s.url+"/slow"))
	wait.Until(t, "the request arrives", func() bool { return s.requests.Load() > 0 })
	check(t, p.Process.Kill())
	p.Wait()
	u.Run("logs", "--kind", "network").OK().Says("allowed " + s.host)
	u.Run("inspect").OK().Says(s.host + ", 1 connection,")

	u.sh("curl "+s.url+"; curl "+s.url, s).OK()
	u.Run("inspect").OK().Says(s.host + ", 2 connections,")
}
