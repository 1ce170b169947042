package profiles

import (
	"cmp"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

//go:embed agents/*.yaml
var builtinAgents embed.FS

// agentName matches the names that can stand after `sandbox agent`, and name a folder.
var agentName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// Agent says how to install and run another maker's agent in a sandbox. It is for this module's commands only.
type Agent struct {
	Name, Description string
	// File is the user's own file, or empty for a built-in agent.
	File string
	// Needs lists the programs that the image must have.
	Needs []string
	// Install has lines for the shell, and Check is one that succeeds if the installed agent runs on the image.
	Install []string
	Check   string
	Command []string
	// Continue has the arguments with which the agent goes on with its last conversation.
	Continue []string
	// Hosts are allowed while it is installed and while it runs. SignIn has those that a subscriber needs too.
	Hosts, SignIn []string
	// Credentials are the API keys that it can use. If there are any, it needs one.
	Credentials []AgentCredential
	// Env and Files have templates as their values. A file's name is relative to the home folder.
	Env, Files map[string]string
}

// AgentCredential is an API key, and all that may be done with it. It is for this module's commands only.
type AgentCredential struct {
	Env string
	// URL is the API's address. The host's variable URLEnv overrides it, and the container's has the one in force.
	URL, URLEnv string
	// Requests have no Host, and their paths lie beneath the URL's.
	Requests []Rule
	// Parameters lists the names that a request's query may have.
	Parameters []string
	// Args are templates, and follow the agent's Command when this key is in use.
	Args []string
	// SubscriptionPrefix starts a subscription's token, which is never brokered.
	SubscriptionPrefix string
}

// AgentNames lists the built-in agents and those in dir, sorted. It is for this module's commands only.
func AgentNames(dir string) []string {
	builtIn, _ := builtinAgents.ReadDir("agents") // They are part of the program.
	own, _ := os.ReadDir(dir)                     // Most users have none.
	var names []string
	for _, entry := range slices.Concat(builtIn, own) {
		if name := nameOf(entry.Name()); name != entry.Name() && agentName.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// LoadAgent returns the agent of NAME.yaml in dir, or else the built-in one. It is for this module's commands only.
func LoadAgent(name, dir string) (Agent, error) {
	file, data, err := findAgent(name, dir)
	if err != nil {
		return Agent{}, err
	}
	agent := Agent{Name: name, Description: name, File: file}
	root, err := parseAs(agentFile, cmp.Or(file, builtinAgentFile(name)), data)
	if err == nil {
		err = root.wrap(agent.read(root))
	}
	return agent, fault.Default(fault.Usage, err)
}

// AgentText returns an agent's file as it is written, mistakes included. It is for this module's commands only.
func AgentText(name, dir string) ([]byte, error) {
	_, data, err := findAgent(name, dir)
	// In `sandbox agent show claude > claude.yaml`, the shell has made an empty file already.
	if err == nil && len(data) == 0 && slices.Contains(AgentNames(""), name) {
		return builtinAgents.ReadFile(builtinAgentFile(name))
	}
	return data, err
}

func builtinAgentFile(name string) string { return "agents/" + name + ".yaml" }

// findAgent returns the user's own file for a name, if there is one, and the agent's text.
func findAgent(name, dir string) (file string, data []byte, err error) {
	names := AgentNames(dir)
	if !slices.Contains(names, name) {
		return "", nil, fault.New(fault.Usage, unknownName("agent", name, names),
			fmt.Sprintf("Choose one of %s, or describe your own in %s, with a name in lower case.",
				strings.Join(names, ", "), filepath.Join(dir, "NAME.yaml")))
	}
	file = Loader{Dir: dir}.own(name)
	if file == "" {
		data, err = builtinAgents.ReadFile(builtinAgentFile(name))
	} else {
		data, err = textfile.Read(file)
	}
	return file, data, fault.Default(fault.Usage, err)
}
