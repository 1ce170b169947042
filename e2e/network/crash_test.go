package network

import (
	"net/http"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/wait"
)

func TestAHostIsOnRecordBeforeItHearsAnything(t *testing.T) {
	u := newUser(t)
	s := u.Serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-r.Context().Done()
		}
	}))
	p := u.Start(u.Command("exec", "--allow-host", s.Host, "--", "curl", s.URL+"/slow"))
	wait.Until(t, "the request arrives", func() bool { return s.Requests.Load() > 0 })
	p.Kill()
	u.Run("logs", "--kind", "network").OK().Says("allowed " + s.Host)
	u.Run("inspect").OK().Says(s.Host + ", 1 connection,")

	u.sh("curl "+s.URL+"; curl "+s.URL, s).OK()
	u.Run("inspect").OK().Says(s.Host + ", 2 connections,")
}
