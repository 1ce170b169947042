// Package policy works out, on the host, what a session runs with: from flags, the environment and the settings of
// the project, the user and the organisation. A project's files are hostile until the user trusts that exact content.
package policy

import "github.com/sandbox/sandbox/internal/giturl"

// Flags are what the command line asks for. Empty fields leave the choice to the environment and the settings.
type Flags struct {
	Workspace  string
	Profile    string
	Image      string
	Engine     string
	Model      string
	AllowHosts []string
	Forward    []string
	Env        []string
	Mounts     []string
	// Credentials has ENV@HOST entries.
	Credentials []string
	// AllowBroad is --allow-broad-mount: it accepts a workspace or mount that holds the home folder or our own files.
	AllowBroad bool
	// URL, if set, is what Workspace is a clone of, or will be.
	URL *giturl.URL
	// Publish matters here only for what is saved.
	Publish []string
	// Save is --save. NoSaved is --no-saved: nothing that `sandbox saved` lists is used, and nothing can be saved.
	Save, NoSaved bool
	// Stranger leaves out all that the user has decided about the folder, and the folder's own settings.
	Stranger bool
	// Agent names the agent of `sandbox agent`, and SignIn is its --sign-in.
	Agent  string
	SignIn bool
	// Resumed is the ProfileRef of a session that is continued, if its ProfileOrigin was [FromUser]. Only Profile beats it.
	Resumed string
}
