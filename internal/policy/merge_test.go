package policy

import "testing"

func TestAMisspelledToolGetsANotice(t *testing.T) {
	w := newWorld(t)
	w.write(w.UserSettings(), `{"tools": {"exclude": ["web_fecth", "glob", "db__query"]}}`)
	w.same(w.resolve(Flags{}).Notices, []string{w.UserSettings() + `: there is no tool "web_fecth"; did you mean "web_fetch"?`})
}

func TestSettingsTurnServersOff(t *testing.T) {
	for keys, want := range map[string]string{
		`"other": 1`:                       "ab",
		`"mcp": {"excluded": ["a"]}`:       "b",
		`"excludeMCPServers": ["b"]`:       "a",
		`"mcp": {"allowed": ["b"]}`:        "b",
		`"mcp": {"allowed": []}`:           "",
		`"mcp": true, "context": "theirs"`: "ab",
	} {
		w := newWorld(t)
		w.write(w.Dirs.Config+"/settings.json", `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}, `+keys+"}")
		got := ""
		for _, server := range w.resolve(Flags{}).MCPServers {
			got += server.Name
		}
		if got != want {
			t.Errorf("%s: got the servers %q, want %q", keys, got, want)
		}
	}
}
