//go:build linux

package trace

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/seccomp"
)

const maxVariables = 1000

// Calls returns the numbers of the system calls that See takes.
func (t *Tracer) Calls() []uint32 {
	numbers := []uint32{unix.SYS_EXECVE, unix.SYS_EXECVEAT}
	if t.watch != nil {
		for number := range fileCalls {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// See looks at a call, and lets it go on.
func (t *Tracer) See(call seccomp.Call) {
	defer call.Continue()
	switch args := call.Args; call.Number {
	case unix.SYS_EXECVE:
		t.seeExec(call.Thread, unix.AT_FDCWD, args[0], args[1], args[2])
	case unix.SYS_EXECVEAT:
		t.seeExec(call.Thread, int32(args[0]), args[1], args[2], args[3])
	default:
		t.seeFile(call)
	}
}

// seeExec takes the addresses of the program's path, words and variables.
func (t *Tracer) seeExec(thread int, folder int32, path, argv, env uint64) {
	facts := wire.Program{Unreadable: true}
	if memory, err := openMemory(thread); err == nil {
		defer memory.close()
		facts = wire.Program{Path: memory.text(path, unix.PathMax)}
		// A search of PATH tries each folder in turn.
		if !canRun(guestPath(thread, folder, facts.Path)) {
			return
		}
		facts.Argv = readWords(memory, argv)
		facts.Cut = len(facts.Argv) > wire.MaxArgv
		facts.Cwd, _ = os.Readlink(fmt.Sprintf("/proc/%d/cwd", thread))
		if t.watch != nil {
			facts.Package, facts.Script = readPackage(memory, env)
		}
	}
	if status, found := readStatus(thread); found {
		t.started(status, facts)
	}
}

func canRun(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Mode&0o111 != 0
}

// readWords stops once it has more than wire.MaxArgv bytes.
func readWords(memory *memory, argv uint64) string {
	var words []string
	size := 0
	for _, address := range memory.pointers(argv, wire.MaxArgv+2) {
		word := memory.text(address, wire.MaxArgv+1)
		words = append(words, word)
		size += len(word) + 1
		if size > wire.MaxArgv+1 {
			break
		}
	}
	return strings.Join(words, "\x00")
}

// readPackage finds the variables in which npm, its likes and Cargo tell a script whose it is.
func readPackage(memory *memory, env uint64) (name, script string) {
	var crate string
	for _, address := range memory.pointers(env, maxVariables) {
		switch variable, value, _ := strings.Cut(memory.text(address, wire.MaxTraced), "="); variable {
		case "npm_package_name":
			name = value
		case "npm_lifecycle_event":
			script = value
		case "CARGO_PKG_NAME":
			crate = value
		}
	}
	return cmp.Or(crate, name), script
}
