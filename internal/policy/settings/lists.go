package settings

import (
	"encoding/json"
	"fmt"
	"path/filepath"
)

// readLists reads the keys that hold names. One of the wrong shape gets a warning and no error, since files that
// hold such keys for other programs have to keep opening.
func (f *File) readLists(top rawObject) {
	mcp := top.object("mcp")
	context := top.object("context")
	f.addNames(&f.ExcludedServers, "mcp.excluded", mcp["excluded"])
	f.addNames(&f.ExcludedServers, "excludeMCPServers", top["excludeMCPServers"])
	f.addNames(&f.AllowedServers, "mcp.allowed", mcp["allowed"])
	f.addNames(&f.AllowedServers, "allowMCPServers", top["allowMCPServers"])

	var names []string
	f.addNames(&names, "context.fileName", context["fileName"])
	f.addNames(&names, "contextFileName", top["contextFileName"])
	for _, name := range names {
		if filepath.IsLocal(name) {
			f.InstructionNames = append(f.InstructionNames, name)
		} else {
			f.Warnings = append(f.Warnings, fmt.Sprintf("%s: context.fileName: %q is ignored, since it is not a path within the workspace", f.Path, name))
		}
	}
}

// addNames takes a list of names, or one name. After an empty list, into is not nil.
func (f *File) addNames(into *[]string, key string, value json.RawMessage) {
	if value == nil || string(value) == "null" {
		return
	}
	var name string
	var names []string
	if err := json.Unmarshal(value, &name); err == nil {
		names = []string{name}
	} else if err := json.Unmarshal(value, &names); err != nil {
		f.Warnings = append(f.Warnings, fmt.Sprintf(`%s: %s is ignored; it takes a list of names, such as ["a", "b"]`, f.Path, key))
		return
	}
	*into = append(names, *into...)
}
