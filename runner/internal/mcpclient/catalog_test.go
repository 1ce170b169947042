package mcpclient

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/sandbox/sandbox/internal/config"
	"github.com/sandbox/sandbox/internal/event"
	"github.com/sandbox/sandbox/internal/rules"
	"github.com/sandbox/sandbox/runner/internal/declare"
)

func TestANameHasOnlyItsOwnServersPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.OneOf(rapid.StringMatching(`[a_.7-]{0,4}`), rapid.StringMatching(`a{30,70}[ab_]`), rapid.String())
		alias, other := word.Draw(t, "alias"), word.Draw(t, "other")
		name := declare.Name(prefix(alias) + word.Draw(t, "tool"))
		if !strings.HasPrefix(name, prefix(alias)) || other != alias && strings.HasPrefix(name, prefix(other)) {
			t.Fatalf("%s, beside the prefixes %s and %s", name, prefix(alias), prefix(other))
		}
	})
}

func TestAListIsBounded(t *testing.T) {
	for _, c := range []struct{ description, want int }{{10, maxTools}, {1 << 20, 127}} {
		warnings := 0
		s := newServer(config.MCPServer{Name: "s"}, rules.Set{}, nil, &news{sink: func(event.Event) { warnings++ }})
		list, tool := &catalog{server: s}, &mcp.Tool{Description: strings.Repeat("d", c.description), InputSchema: json.RawMessage("{}")}
		for i := range 300 {
			tool.Name = fmt.Sprint("t", i)
			list.add(tool)
			list.add(tool)
		}
		if len(list.found) > c.want || len(list.found) < c.want-1 || warnings != maxWarnings+1 {
			t.Errorf("descriptions of %d bytes: %d tools, and %d warnings", c.description, len(list.found), warnings)
		}
	}
}
