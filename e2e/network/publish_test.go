package network

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/tools"
)

func page(port int) string {
	resp, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/index.txt", port))
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return string(text)
}

func TestAPublishedPortOutlastsItsContainer(t *testing.T) {
	u := newUser(t)
	u.Write("index.txt", "from the sandbox")
	serve := fakemodel.Use(tools.RunShellCommand{Command: "python3 -m http.server --bind 127.0.0.1 3000", IsBackground: true})
	proceed := make(chan struct{}, 2)
	defer close(proceed)
	then := func(step fakemodel.Step) fakemodel.Step {
		return fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
			<-proceed
			return step
		})
	}
	// The first call after the loss may be the one that finds it out.
	u.Model(serve, then(fakemodel.Use(tools.ListJobs{})), serve, then(fakemodel.Say("done")))
	term := u.OnTerminal(u.Command("run", "--yes", "--publish", "0:3000", "serve it"))
	var found []string
	wait.Until(t, "the port is announced", func() bool {
		found = regexp.MustCompile(`http://localhost:(\d+)\D`).FindStringSubmatch(term.Output())
		return found != nil
	})
	port, _ := strconv.Atoi(found[1])
	served := func() bool { return page(port) == "from the sandbox" }
	wait.Until(t, "the server answers", served)

	// The kernel's table shows the bound addresses without our connecting to any.
	table, err := os.ReadFile("/proc/net/tcp")
	must.Succeed(t, err)
	if listening := fmt.Sprintf(":%04X 00000000:0000 0A", port); strings.Count(string(table), listening) != 1 || !strings.Contains(string(table), "0100007F"+listening) {
		t.Errorf("port %d is not bound on loopback alone", port)
	}

	must.Succeed(t, machine.Client("kill", u.Session().Container.ID).Run())
	wait.Until(t, "the server is gone", func() bool { return !served() })
	proceed <- struct{}{}
	wait.Until(t, "the new container's server answers", served)
	proceed <- struct{}{}
	term.Wait().OK()
}

func TestAPortThatCannotBePublished(t *testing.T) {
	u := newUser(t)
	taken := u.Serve(files{})
	u.Run("exec", "--publish", taken.Port+":3000", "--", "true").Exits(125).Says("port "+taken.Port+" of this machine is in use", "--publish 0:3000")
	u.Run("exec", "--publish", "web", "--", "true").Exits(2).Says("HOSTPORT:PORT")
}
