// Package tools declares what a model can call: each tool's name, description and typed arguments, and the result
// that all of them share. It executes nothing. Arguments come from a model and are checked here before they go
// anywhere; the container, not that check, is the security boundary.
package tools

import "encoding/json"

// Args is the arguments of one built-in tool, such as [ReadFile].
type Args interface {
	// ToolName is the name that the model calls the tool by.
	ToolName() string
	// Subject is the call in a few words: its path, pattern, URL or exact command.
	Subject() string
}

// Declaration describes a tool to a model.
type Declaration struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, an object.
	Schema json.RawMessage
	// ReadOnly tools change nothing, so calls to them can run side by side.
	ReadOnly bool
}

// Result is what a call gives back: Output, or an Error that says what to do next. It comes from the container and
// can hold anything.
type Result struct {
	Output string  `json:"output,omitempty"`
	Error  string  `json:"error,omitempty"`
	Media  []Media `json:"media,omitempty"`
	// ExitCode is set when a command ran to its end.
	ExitCode *int `json:"exit_code,omitempty"`
}

// Media is an image or a PDF that goes to the model as inline data.
type Media struct {
	MIMEType string `json:"mime_type"`
	Data     []byte `json:"data"`
}
