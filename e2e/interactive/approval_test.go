package interactive

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/mcptest"
	"github.com/sandbox/sandbox/tools"
)

func TestYesAlwaysAndNoWithAReason(t *testing.T) {
	u, model := newUser(t,
		fakemodel.Use(tools.Replace{Path: "notes.txt", OldString: "first", NewString: "edited"}), fakemodel.Say("Edited."),
		fakemodel.Shell("touch refused"), fakemodel.Say("As you say."),
		fakemodel.Shell("touch one"), fakemodel.Shell("touch two"), fakemodel.Say("Touched."),
		fakemodel.Shell("rm one"))
	s := open(u)
	s.Enter("edit", "┃ -first ┃ +edited")
	s.Answer("Edit notes.txt?", "y")
	s.Expect("Edit notes.txt +1 -1", "Edited.")

	s.Enter("try", "┃ touch refused")
	s.Answer("Run this command?", "n")
	s.Type("any other way\r")
	s.Expect("Refused: any other way", "As you say.")
	harness.Has(t, model.LastRequest().Results()[0].Error, "any other way")

	s.Enter("twice")
	s.Answer("Run this command?", "a")
	s.Expect("Touched.")

	s.Enter("remove")
	s.Answer("Run this command?", esc)
	s.Expect("Interrupted.")
	s.Enter("!ls", "│ notes.txt │ one │ two")
	harness.Lacks(t, s.Since(), "refused")
}

func TestKeysFromBeforeAQuestionDoNotAnswerIt(t *testing.T) {
	typed := make(chan struct{})
	u, model := newUser(t, fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
		<-typed
		return fakemodel.Shell("echo approved")
	}), fakemodel.Say("It ran."))
	s := open(u)
	s.Enter("begin", "esc to stop")
	s.Type("yay")
	s.Paste("y")
	s.Expect("❯ yayy")
	close(typed)

	// Nor does a paste answer it, or a letter that is part of a word.
	s.Expect("[y] yes")
	s.Paste("y")
	s.Type(" maybe ")
	s.Expect("❯ yayyy maybe", "[y] yes")
	s.Type("and so")
	s.Expect("❯ yayyy maybe and so")
	if n := len(model.Requests()); n != 1 || u.Printed("approved") {
		t.Fatalf("the command ran; %d requests", n)
	}
	s.Answer("Run this command?", "y")
	s.Expect("It ran.", "❯ yayyy maybe")
}

func TestAQuestionTallerThanTheScreenIsShownInFull(t *testing.T) {
	var command, want strings.Builder
	for i := range 150 {
		fmt.Fprintf(&command, "true %d\n", i)
		fmt.Fprintf(&want, "┃ true %d ", i)
	}
	command.WriteString("echo " + strings.Repeat("w", 400) + "end")
	u, _ := newUser(t, fakemodel.Shell(command.String()), fakemodel.Say("Done."), fakemodel.Shell("true a\ntrue b\ntrue c\ntrue d\ntrue e"), fakemodel.Say("Again."))
	s := open(u)
	s.Enter("long", "[y] yes")
	harness.Has(t, strings.ReplaceAll(s.Since(), " ↪ ", ""), want.String(), strings.Repeat("w", 400)+"end", "scroll up")
	s.Answer("Run this command?", "y")
	s.Expect("Done.")

	// One that fitted moves to the scrollback when the window shrinks.
	s.Enter("short", "[y] yes")
	harness.Lacks(t, s.Since(), "scroll up")
	s.Resize(120, 12)
	s.Until("it is printed", func() bool {
		text := strings.Join(strings.Fields(s.Text()), " ")
		return strings.Contains(text, "┃ true a ┃ true b ┃ true c ┃ true d ┃ true e ? Run this command? 5 rows are printed above")
	})
}

func TestAHostIsAskedAboutOrAllowed(t *testing.T) {
	u, _ := newUser(t)
	asked, granted := u.Serve(greet).Host, u.Serve(greet).Host
	s := open(u)
	s.Enter("!curl -s "+asked, "Allow a connection to "+asked)
	s.Answer("Allow a connection", "n")
	s.Expect("Refused a connection to " + asked)
	harness.Lacks(t, s.Since(), "greetings")

	s.Enter("/allow "+granted, "allowed for this session", "net ask +1")
	s.Enter("!curl -s "+granted, "greetings")

	other := u.Serve(greet).Host
	s.Enter("!curl -s " + other)
	s.Answer("Allow a connection", "s")
	s.Expect("greetings", "net ask +2")
	s.Enter("/allow http://", "✗")
}

func TestAnMCPCallIsAskedAboutUntilATighterProfileEndsTheAlways(t *testing.T) {
	call := fakemodel.Call("demo__echo", `{"text": "every argument"}`)
	u, model := newUser(t, call, fakemodel.Say("One."), call, fakemodel.Say("Two."), call, fakemodel.Say("Three."))
	u.Profile("tight", tight)
	mcptest.Configure(u, mcptest.Servers{"demo": mcptest.Stdio("plain"), "broken": {Command: "no-such-program"}})
	s := open(u)
	s.Expect("MCP server broken")
	s.Enter("/mcp", "broken failed", "demo ready", "demo__echo")
	s.Enter("call it", `"text": "every argument"`)
	s.Answer("of the MCP server demo?", "a")
	s.Expect("One.")
	s.Enter("again", "Two.")

	s.Enter("/profile tight", "Switched to tight")
	s.Enter("once more")
	s.Answer("of the MCP server demo?", "y")
	s.Expect("Three.")
	harness.Has(t, model.LastRequest().Results()[0].Output, "every argument")
}
