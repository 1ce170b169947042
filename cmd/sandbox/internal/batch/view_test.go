package batch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestOneEntryCannotCrowdOutTheWarningsOfTheOthers(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	must.Succeed(t, err)
	defer out.Close()
	v := newView(out, nil, tally{}, false)
	loud, quiet := v.begin("loud"), v.begin("quiet")
	for i := range 2000 {
		loud.show(event.Event{Network: &event.Network{Host: fmt.Sprintf("h%d.invalid:80", i)}})
	}
	quiet.show(event.Event{Network: &event.Network{Host: "needed.invalid:80"}})
	shown, err := os.ReadFile(out.Name())
	must.Succeed(t, err)
	text := string(shown)
	// Ten lines, and one that says where the others are.
	if strings.Count(text, "loud: ") != 11 || !strings.Contains(text, "quiet: needed.invalid") {
		t.Errorf("%.2000s", text)
	}
}
