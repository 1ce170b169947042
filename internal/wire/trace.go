package wire

import (
	"path"
	"strings"
)

// GuestLinkerFlags put the guest's code at an address where no ordinary program has any. Its seccomp filter tells the
// guest's own calls by that, and would overlook those of a program at the same place. The Makefile repeats them.
//
// The address is 4 KiB, the size of the headers, past a multiple of 64 KiB. With any other, the linker writes a file for
// arm64 that cannot be loaded.
const GuestLinkerFlags = "-s -w -T 0x5b011000"

// Bounds on what the guest tells of one program.
const (
	// MaxArgv bounds a program's words together, and MaxTraced each of its other texts.
	MaxArgv   = 2 << 10
	MaxTraced = 512
	// maxTrace holds all of them, even if JSON spells each byte with six.
	maxTrace = 32 << 10
)

// Watch asks the guest to look at every file that is opened, and at every name that is looked up.
type Watch struct {
	// Decoys are the files whose reading is reported.
	Decoys []string `json:"decoys,omitempty"`
	// Places are the files and folders in which writing is reported.
	Places []string `json:"places,omitempty"`
}

// Trace is one thing that the guest has seen. One field is set.
//
// The types below resemble those of package event, and stay apart on purpose. These are the guest's claims: they hold no
// list (see [Frame.Decode]), and may change with any release. The host checks them and makes events of them, whose
// stored form every later release must read. Nor may the guest link the host's packages.
type Trace struct {
	Program  *Program  `json:"program,omitempty"`
	Sighting *Sighting `json:"sighting,omitempty"`
	Omission *Omission `json:"omission,omitempty"`
}

// Program is one that was started.
type Program struct {
	// ID counts the container's programs from 1. From is the one that started this one, or that it took the place of.
	ID     int    `json:"id"`
	From   int    `json:"from,omitempty"`
	PID    int    `json:"pid"`
	Parent int    `json:"parent,omitempty"`
	ToolID string `json:"tool_id,omitempty"`
	// Path is the file that was run. Argv has the words, with a zero byte between them, and Cut says that there were more.
	Path       string `json:"path,omitempty"`
	Argv       string `json:"argv"`
	Cut        bool   `json:"cut,omitempty"`
	Cwd        string `json:"cwd,omitempty"`
	Unreadable bool   `json:"unreadable,omitempty"`
	// Package and Script are what a package manager told the program that it runs for. They are read only under a Watch.
	Package string `json:"package,omitempty"`
	Script  string `json:"script,omitempty"`
}

// ProgramName returns the name that a person knows a program by, or "" if it has none. That is its file's, unless the
// path only points at one: BusyBox starts each of its commands as /proc/self/exe, and names it in the first word.
func ProgramName(file, firstWord string) string {
	if file == "" || strings.HasPrefix(file, "/proc/") || strings.HasPrefix(file, "/dev/fd/") {
		file = firstWord
	}
	_, name := path.Split(file)
	return name
}

// Caller is the Program that did something. It is zero if that is not known.
type Caller struct {
	ID   int    `json:"id"`
	PID  int    `json:"pid"`
	Name string `json:"name"`
}

// Act is what a program did under a Watch.
type Act string

// The acts.
const (
	ActRead   Act = "read"
	ActWrite  Act = "write"
	ActLookup Act = "lookup"
	// ActHide is the opening of a file by a program whose memory cannot be read. It has no subject.
	ActHide Act = "hide"
)

// Sighting is an act, and the path or the name that it was done to.
type Sighting struct {
	Act     Act    `json:"act"`
	Subject string `json:"subject,omitempty"`
	By      Caller `json:"by,omitzero"`
}

// Omission counts what the guest saw and had no room for.
type Omission struct {
	ToolID    string `json:"tool_id,omitempty"`
	Programs  int    `json:"programs,omitempty"`
	Sightings int    `json:"sightings,omitempty"`
}
