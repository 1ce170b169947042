// Package agents is `sandbox agent list`, `show` and `remove`, on the host. It reads the user's own files and never
// what an install holds.
package agents

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/sandbox"
)

// listed is one agent in the list.
type listed struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Keys        []string `json:"keys"`
	Installed   bool     `json:"installed"`
	// File is missing for a built-in agent.
	File string `json:"file,omitempty"`
}

// Names lists the agents that can be run.
func Names() []string {
	own, err := dirs.Find()
	if err != nil {
		return nil
	}
	return profiles.AgentNames(policy.AgentsDir(own))
}

// List prints the agents. A file that cannot be read is an error after the others have been printed.
func List(out io.Writer, asJSON bool) error {
	own, err := dirs.Find()
	if err != nil {
		return err
	}
	rows := []listed{}
	var unreadable []error
	for _, name := range Names() {
		agent, err := profiles.LoadAgent(name, policy.AgentsDir(own))
		if err != nil {
			unreadable = append(unreadable, err)
			continue
		}
		row := listed{Name: name, Description: agent.Description, Keys: []string{}, Installed: sandbox.AgentInstalled(own, name), File: agent.File}
		for _, credential := range agent.Credentials {
			row.Keys = append(row.Keys, credential.Env)
		}
		rows = append(rows, row)
	}
	if asJSON {
		err = termtext.WriteJSON(out, rows)
	} else {
		err = printTable(out, rows)
	}
	return errors.Join(append(unreadable, err)...)
}

func printTable(out io.Writer, rows []listed) error {
	w := console.NewTable(out)
	fmt.Fprintln(w, "NAME\tAGENT\tINSTALLED\tFILE\tKEY")
	for _, row := range rows {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", row.Name, termtext.Line(row.Description), console.YesOrNo(row.Installed),
			termtext.Line(cmp.Or(row.File, "built in")), cmp.Or(strings.Join(row.Keys, " or "), "-"))
	}
	return w.Flush()
}

// Show prints the file of the agent that a name stands for.
func Show(out io.Writer, name string) error {
	own, err := dirs.Find()
	if err != nil {
		return err
	}
	text, err := profiles.AgentText(name, policy.AgentsDir(own))
	if err != nil {
		return err
	}
	_, err = out.Write(text)
	return err
}

// Remove deletes an agent's installs.
func Remove(out io.Writer, name string) error {
	own, err := dirs.Find()
	if err != nil {
		return err
	}
	if err := sandbox.RemoveAgent(own, name); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Removed the installs of %s.\n", termtext.Line(name))
	return err
}
