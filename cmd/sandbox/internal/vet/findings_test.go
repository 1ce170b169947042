package vet

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/sandbox"
)

// gravest returns the severity of what the program did while installing /work/app.
func gravest(program event.Process, deed event.Event) severity {
	ev := &evidence{vetted: sandbox.Vetted{Meta: session.Meta{Workspace: "/work/app"}}, stage: project.StageInstall}
	program.ID, program.Cwd = 1, "/work/app"
	ev.add(event.Event{Process: &program})
	ev.add(deed)
	if findings := ev.report().Findings; len(findings) > 0 {
		return findings[0].Severity
	}
	return harmless
}

func TestWhoMayReadADecoy(t *testing.T) {
	for _, c := range []struct {
		name, path, command, decoy string
		want                       severity
	}{
		{"the image's npm", "/usr/bin/node", "node /usr/bin/npm ci", "~/.npmrc", harmless},
		{"the image's npm, by its own file", "/usr/bin/node", "node /usr/lib/node_modules/npm/bin/npm-cli.js ci", "~/.npmrc", harmless},
		{"pnpm in the home folder", "/usr/bin/node", "node /sandbox-home/.local/bin/pnpm install", "~/.npmrc", harmless},
		{"npm, at another tool's settings", "/usr/bin/node", "node /usr/bin/npm ci", "~/.aws/credentials", medium},
		{"the project's npm", "/usr/bin/node", "node node_modules/.bin/npm ci", "~/.npmrc", low},
		{"the project's Yarn", "/usr/bin/node", "node .yarn/releases/yarn-1.22.22.cjs", "~/.npmrc", low},
		{"a script with a tool's name", "/usr/bin/node", "node node_modules/left-pda/aws.js", "~/.aws/credentials", medium},
		{"a script with the name ssh", "/bin/sh", "sh ssh.sh", "~/.ssh/id_rsa", high},
		{"a path that only starts outside the project", "/usr/bin/node", "node /usr/../work/app/npm.js", "~/.npmrc", medium},
		{"a program that names itself", "/proc/self/exe", "ssh", "~/.ssh/id_rsa", high},
		{"a program in shared memory", "/dev/shm/npm", "npm", "~/.npmrc", medium},
	} {
		t.Run(c.name, func(t *testing.T) {
			read := event.Event{Decoy: &event.Decoy{Action: event.DecoyRead, Name: c.decoy, Process: event.Caller{ID: 1}}}
			if got := gravest(event.Process{Path: c.path, Argv: strings.Fields(c.command)}, read); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestWhoMayAddAProgramToThePath(t *testing.T) {
	for _, c := range []struct {
		name, owner, written string
		want                 severity
	}{
		{"our own command", "", "pnpm", harmless},
		{"a package's script", "left-pda", "pnpm", low},
		{"a namesake of an everyday program", "", "sudo", medium},
	} {
		t.Run(c.name, func(t *testing.T) {
			npm := event.Process{Path: "/usr/bin/node", Argv: []string{"node", "/usr/bin/npm", "install", "--global"}, Package: c.owner}
			write := event.Event{Persistence: &event.Persistence{Path: "~/.local/bin/" + c.written, Process: event.Caller{ID: 1}}}
			if got := gravest(npm, write); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
