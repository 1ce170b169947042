package session

import "path/filepath"

// The files in a session's folder. None of them is ever mounted.
const (
	metaFile    = "session.json"
	lockFile    = "lock"
	socketFile  = "socket"
	journalFile = "journal.jsonl"
	historyFile = "history.jsonl"
)

// Paths names the places in one session's folder.
type Paths struct {
	Dir string
	// container names one container's folder in Scratch.
	container string
}

// ForNewContainer returns the same paths with a Scratch that no container has had. The file sharing of Docker Desktop
// can lose sight of a path that is removed and made again.
func (p Paths) ForNewContainer() Paths { return Paths{Dir: p.Dir, container: NewID()} }

// Home is mounted as the container's home folder.
func (p Paths) Home() string { return filepath.Join(p.Dir, "home") }

// Scratch holds what lasts as long as one container: its /tmp, and its files under /etc.
func (p Paths) Scratch() string { return filepath.Join(p.AllScratch(), p.container) }

// AllScratch holds the Scratch of each container.
func (p Paths) AllScratch() string { return filepath.Join(p.Dir, "scratch") }

// Workspace is the folder in which package workspace keeps the private copy and its records.
func (p Paths) Workspace() string { return filepath.Join(p.Dir, "workspace") }

// Socket is where package control listens while the session runs.
func (p Paths) Socket() string { return filepath.Join(p.Dir, socketFile) }

// Journal is the session's timeline.
func (p Paths) Journal() string { return filepath.Join(p.Dir, journalFile) }
