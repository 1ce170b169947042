package network

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/wait"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

// told returns all that the model was sent after its nth step, counting from 1.
func told(t *testing.T, model *fakemodel.Server, n int) string {
	t.Helper()
	requests := model.Requests()
	if len(requests) <= n {
		t.Fatalf("the model got only %d requests", len(requests))
	}
	return fmt.Sprintf("%+v %+v", requests[n].Results(), requests[n].Last())
}

func TestWebFetchChecksEachRedirect(t *testing.T) {
	u := newUser(t)
	second := u.ServeTLS(files{"/": "<html><body><h1>Moved here</h1></body></html>"})
	first := u.Serve(http.RedirectHandler(second.URL, http.StatusFound))
	fetch := fakemodel.Use(tools.WebFetch{URL: first.URL})

	model := u.Model(fetch, fakemodel.Say("done"))
	u.Run("run", "--yes", "--allow-host", first.Host, "read it").OK().Says("--allow-host " + second.Host)
	if got := told(t, model, 1); !strings.Contains(got, second.Host+" is not allowed: there is nobody to ask") || second.Requests.Load() != 0 {
		t.Errorf("the model was told %s", got)
	}

	model = u.Model(fetch, fakemodel.Say("done"))
	u.Run("run", "--allow-host", first.Host, "--allow-host", second.Host, "read it").OK().Omits("Refused")
	if got := told(t, model, 1); !strings.Contains(got, "# Moved here") {
		t.Errorf("the model was told %s", got)
	}
}

func TestTheModelIsToldWhyACommandsConnectionFailed(t *testing.T) {
	u := newUser(t)
	s := u.ServeTLS(files{})
	model := u.Model(fakemodel.Use(tools.RunShellCommand{Command: "curl -s " + s.URL}), fakemodel.Say("done"))
	u.Run("run", "--yes", "fetch it").OK().Says("--allow-host " + s.Host)
	if got := told(t, model, 1); !strings.Contains(got, s.Host) || !strings.Contains(got, "nobody to ask") {
		t.Errorf("the model was told %s", got)
	}
}

func TestSearchFollowsTheNetworkMode(t *testing.T) {
	u := newUser(t)
	search := fakemodel.Use(tools.GoogleWebSearch{Query: "tide tables"})
	found := fakemodel.Grounded("High tide is at noon.", fakemodel.Source{Title: "Tides", URL: "https://tides.test/today", Quote: "High tide is at noon."})
	searched := func() bool {
		return slices.ContainsFunc(u.Journal(), func(e event.Event) bool { return e.Network != nil && e.Network.Allowed })
	}

	model := u.Model(search, found, fakemodel.Say("done"))
	u.Run("run", "--profile", "trusted", "look it up").OK()
	if got := told(t, model, 2); !strings.Contains(got, "High tide is at noon.") || !strings.Contains(got, "https://tides.test/today") || !searched() {
		t.Errorf("under public the model was told %s", got)
	}

	u.Model(search, fakemodel.Say("done"))
	u.Run("run", "look it up").Exits(3)
	if searched() {
		t.Error("a search that nobody confirmed was made")
	}

	u.Model(search, found, fakemodel.Say("done"))
	term := u.OnTerminal(u.Command("run", "look it up"))
	term.Expect("Search the web")
	term.Expect("tide tables")
	term.Expect("[n]o")
	term.Type("y\r")
	term.Wait().OK()
	if !searched() {
		t.Error("a confirmed search is not in the record")
	}

	model = u.Model(fakemodel.Say("done"))
	u.Run("run", "--yes", "--profile", "readonly", "look it up").OK()
	if offered := model.Requests()[0].Tools; slices.Contains(offered, "google_web_search") || !slices.Contains(offered, "read_file") {
		t.Errorf("with no network the tools are %q", offered)
	}
}

func TestTheLiveQuestion(t *testing.T) {
	u := newUser(t)
	s := u.Serve(files{"/": "reached\n"})
	answer := func(key, script string) (questions int, output string) {
		u.Model(fakemodel.Shell(script), fakemodel.Say("done"))
		term := u.OnTerminal(u.Command("run", "--yes", "fetch it"))
		before := s.Requests.Load()
		term.Expect("Allow a connection to " + s.Host)
		term.Expect("curl -fsS")
		term.Expect("[n]o")
		if s.Requests.Load() != before {
			t.Error("the server was reached before the answer")
		}
		term.Type(key + "\r")
		output = term.Wait().OK().Stdout
		return strings.Count(output, "Allow a connection"), output
	}
	curl := "curl -fsS " + s.URL

	if n, output := answer("n", curl+"; "+curl); n != 1 || s.Requests.Load() != 0 {
		t.Fatalf("after a no: %s", output)
	}
	if n, output := answer("s", curl+" -Z --parallel-immediate "+s.URL+"/?[1-49]"); n != 1 || s.Requests.Load() != 50 {
		t.Fatalf("fifty connections made %d requests: %s", s.Requests.Load(), output)
	}
	u.refused(s, curl)
	answer("a", curl)
	u.sh(curl).OK().Says("reached")
	if records := u.records(s); len(records) != 1 || records[0].By != event.ByRemembered {
		t.Errorf("recorded %+v", records)
	}
}

func TestToolsAnswerDuringAFlood(t *testing.T) {
	u := newUser(t)
	refused := u.Serve(files{})
	held := u.Serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	u.Write("note.txt", "still here")
	// First a storm of refusals, then more connections than may be open, and none of them ever ends.
	u.Write("flood.py", fmt.Sprintf(`import os, socket, time
host, port = os.environ["HTTP_PROXY"][len("http://"):].split(":")
def get(url):
    s = socket.create_connection((host, int(port)))
    s.sendall(f"GET {url} HTTP/1.1\r\n\r\n".encode())
    return s
for _ in range(1000):
    with get(%q) as s:
        s.recv(1000)
held = [get(%q) for _ in range(200)]
time.sleep(600)
`, refused.URL, held.URL))
	model := u.Model(
		fakemodel.Use(tools.RunShellCommand{Command: "python3 flood.py", IsBackground: true}),
		fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
			wait.Until(t, "every connection is open", func() bool { return held.Requests.Load() >= wire.MaxGuestStreams })
			return fakemodel.Use(tools.ReadFile{Path: "note.txt"}, tools.RunShellCommand{Command: "echo $((6*7))"})
		}),
		fakemodel.Say("done"))
	u.Run("run", "--yes", "--allow-host", held.Host, "flood").OK()
	if got := told(t, model, 2); !strings.Contains(got, "still here") || !strings.Contains(got, "42") || held.Requests.Load() < wire.MaxGuestStreams {
		t.Errorf("with %d connections open the model was told %s", held.Requests.Load(), got)
	}
	records, connections := u.records(refused), 0
	for _, n := range records {
		connections += max(n.Count, 1)
	}
	if connections != 1000 || len(records) > 500 {
		t.Errorf("%d records tell of %d connections", len(records), connections)
	}
}
