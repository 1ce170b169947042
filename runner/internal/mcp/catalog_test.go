package mcp

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/policy/rules"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/runner/internal/model/schema"
)

func TestANameHasOnlyItsOwnServersPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.OneOf(rapid.StringMatching(`[a_.7-]{0,4}`), rapid.StringMatching(`a{30,70}[ab_]`), rapid.String())
		alias, other := word.Draw(t, "alias"), word.Draw(t, "other")
		name := schema.Name(prefix(alias) + word.Draw(t, "tool"))
		if !strings.HasPrefix(name, prefix(alias)) || other != alias && strings.HasPrefix(name, prefix(other)) {
			t.Fatalf("%s, beside the prefixes %s and %s", name, prefix(alias), prefix(other))
		}
	})
}

func TestAListIsBounded(t *testing.T) {
	for _, c := range []struct{ description, want int }{
		{description: 10, want: maxTools},
		{description: 1 << 20, want: 127}, // so many clipped descriptions fill maxDeclared
	} {
		warnings := 0
		s := newServer(policy.MCPServer{Name: "s"}, rules.Set{}, nil, &reporter{sink: func(event.Event) { warnings++ }})
		list, tool := &catalog{server: s}, &sdk.Tool{Description: strings.Repeat("d", c.description), InputSchema: json.RawMessage("{}")}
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
