package run_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/tools"
)

func TestJSON(t *testing.T) {
	u := newUser(t)
	u.Write("gone", "x")
	u.Model(fakemodel.Shell("rm gone; echo x > new"), fakemodel.Say("all done"))
	o := decode(t, u.Run("run", "-y", "-o", "json", "task").OK())
	if o.SessionID != u.Session().ID || o.Response != "all done" || o.Error != nil ||
		o.Stats.Turns != 2 || o.Stats.ToolCalls != 1 || o.Stats.TotalTokens == 0 ||
		fmt.Sprint(o.Changes) != "[{gone deleted} {new added}]" {
		t.Errorf("got %+v", o)
	}
}

func TestStreamJSON(t *testing.T) {
	machine.NeedLimits(t)
	u := newUser(t)
	u.Model(fakemodel.Shell("echo hello"), fakemodel.Use(tools.ReadFile{Path: "missing"}), fakemodel.Say("all done"))
	r := u.Run("run", "-y", "-o", "stream-json", "task").OK()
	var shapes, said []string
	var id string
	for text := range strings.Lines(r.Stdout) {
		var line struct {
			Type, Role, Status, Content string
			Timestamp                   time.Time
			ToolID                      string `json:"tool_id"`
		}
		if err := json.Unmarshal([]byte(text), &line); err != nil || line.Timestamp.IsZero() {
			t.Fatalf("%q: %v", text, err)
		}
		shapes = append(shapes, line.Type+":"+line.Role+line.Status)
		switch {
		case line.Role == "assistant":
			said = append(said, line.Content)
		case line.Type == "tool_use":
			id = line.ToolID
		case line.Type == "tool_result" && (id == "" || line.ToolID != id):
			t.Errorf("the result %q answers the call %q", line.ToolID, id)
		}
	}
	want := "init: message:user tool_use: tool_result:success tool_use: tool_result:error message:assistant result:success"
	if got := strings.Join(slices.Compact(shapes), " "); got != want || strings.Join(said, "") != "all done" {
		t.Errorf("got %s, saying %q\nwant %s", got, said, want)
	}
	r.Says(`"parameters":{"command":"echo hello"}`, `"session_id":"`+u.Session().ID)
}

func TestClosedStdoutLosesNoChange(t *testing.T) {
	u := newUser(t)
	reader, writer, err := os.Pipe()
	must.Succeed(t, err)
	defer writer.Close()
	u.Model(fakemodel.Shell("echo kept > f"), fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
		_ = reader.Close()
		return fakemodel.Say("done")
	}))
	cmd := u.Command("run", "-y", "-o", "stream-json", "task")
	cmd.Stdout = writer
	u.Start(cmd).Wait().Exits(1).Says("the output cannot be written")
	u.Run("diff").OK().Says("+kept")
}

func TestWordsBeforeACallAreNoAnswer(t *testing.T) {
	u := newUser(t)
	u.Model(fakemodel.Say("Let me look.").And(fakemodel.Shell("true")), fakemodel.DailyQuota())
	if r := u.Run("run", "-y", "task").Exits(1).Says("Let me look."); r.Stdout != "" || u.Session().Response != "" {
		t.Errorf("the stored answer is %q, after %s", u.Session().Response, r)
	}
}

func TestKeyThatACommandPrintsIsNotShown(t *testing.T) {
	u := newUser(t)
	model := u.Model(fakemodel.Shell("cat notes"), fakemodel.Say("done"))
	u.Write("notes", "the key is "+model.Key()+"\n")
	u.Run("run", "-y", "task").OK().Says("the key is [redacted]").Omits(model.Key())
}
