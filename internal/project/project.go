// Package project tells from a folder's files how its dependencies are installed and its tests are run. It runs on the
// host and distrusts the folder: it follows no symlink, runs nothing, and lets only a version number or a plain
// folder name into a command. The commands are for a container.
package project

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

const (
	maxFile = 64 << 20
	// maxSubfolders bounds the search in a folder that is no project itself.
	maxSubfolders = 16
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// Step is a line for the shell, to be run in the workspace.
type Step struct {
	Command string
	// Optional says that it only fills a cache, so that its failure is no failure of the set-up.
	Optional bool
}

// Stage says why a command is run in a project.
type Stage string

// The stages. A given command is the user's own.
const (
	StageInstall Stage = "install"
	StageTest    Stage = "test"
	StageGiven   Stage = "given"
)

// Part is one package manager's share of a project.
type Part struct {
	// Name is the package manager's, such as "pnpm". Program is what it needs on PATH.
	Name, Program string
	// Toolchains are the kinds that it needs, as package hometools names them.
	Toolchains []string
	// Fetch, if it is not empty, is the first step's command, and installs Program itself.
	Fetch string
	// Dir is relative to the workspace, and empty for the workspace itself. The commands change to it themselves.
	Dir   string
	Steps []Step
	// Test runs the tests, once the steps have run.
	Test string
	// Locks are the files that pin the dependencies, relative to the workspace. Without a lock file, the manifest does.
	Locks []string
}

// Project is all that was recognised in a folder.
type Project []Part

// Detect looks at root or, if that is no project, at the folders directly in it.
func Detect(root string) Project {
	top, err := nofollow.Open(root)
	if err != nil {
		return nil
	}
	defer top.Close()
	found := folder{top: top}.detect()
	if len(found) > 0 {
		return found
	}
	names, _ := top.Names() // A folder that cannot be listed holds no project.
	names = slices.DeleteFunc(names, func(name string) bool {
		st, err := top.Lstat(name)
		return err != nil || !st.Mode.IsDir() || !plainName.MatchString(name) || name == "node_modules"
	})
	if len(names) > maxSubfolders {
		return nil
	}
	slices.Sort(names)
	for _, name := range names {
		found = append(found, folder{top: top, dir: name}.detect()...)
	}
	return found
}

// Steps returns the steps of all parts, in order.
func (p Project) Steps() (steps []Step) {
	for _, part := range p {
		steps = append(steps, part.Steps...)
	}
	return steps
}

// Fetches returns the steps that install those of the project's package managers that a user's own commands name.
func (p Project) Fetches(commands []Step) (steps []Step) {
	for _, part := range p {
		word := regexp.MustCompile(`(^|[\s;&|(])` + part.Program + `($|[\s;&|)])`)
		isNamed := slices.ContainsFunc(commands, func(c Step) bool { return word.MatchString(c.Command) })
		// The step is optional, because the commands may install the program themselves.
		step := Step{Command: part.Fetch, Optional: true}
		if part.Fetch != "" && isNamed && !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	return steps
}

// Digests maps each lock file to a hash of its content.
type Digests map[string]string

// Digests hashes the project's lock files as they are in root, which may be a copy of the folder.
func (p Project) Digests(root string) Digests {
	digests := Digests{}
	top, err := nofollow.Open(root)
	if err != nil {
		return digests
	}
	defer top.Close()
	for _, part := range p {
		for _, name := range part.Locks {
			sum := sha256.Sum256([]byte(folder{top: top}.read(name)))
			digests[name] = hex.EncodeToString(sum[:])
		}
	}
	return digests
}

// Changed lists the files that differ between d and now, or that only one of them has.
func (d Digests) Changed(now Digests) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(d)), maps.Keys(now))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return d[name] == now[name] })
}

// folder is a place in the workspace that may hold a project.
type folder struct {
	top *nofollow.Dir
	dir string
}

func (f folder) has(name string) bool {
	st, err := f.top.Lstat(nofollow.Join(f.dir, name))
	return err == nil && !st.Mode.IsDir()
}

// present returns those of the files that the folder has.
func (f folder) present(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !f.has(name) })
}

// read returns a file's text, or "" if it cannot be read.
func (f folder) read(name string) string {
	data, _ := f.top.ReadFile(nofollow.Join(f.dir, name), maxFile)
	return strings.TrimPrefix(string(data), "\ufeff")
}

func (f folder) detect() (parts []Part) {
	taken := map[string]bool{}
	for _, r := range table {
		if !taken[r.family] && f.matches(r) {
			taken[r.family] = true
			parts = append(parts, f.part(r))
		}
	}
	return parts
}

func (f folder) matches(r row) bool {
	if len(f.present(r.manifests)) == 0 {
		return false
	}
	if r.family == "node" {
		if named, _ := f.packageManager(); named != "" {
			return named == r.program
		}
	}
	return len(r.markers) == 0 || len(f.present(r.markers)) > 0
}

func (f folder) part(r row) Part {
	tool := r.program
	if r.wrapper != "" && f.has(r.wrapper) {
		tool = "./" + r.wrapper
	}
	// line turns a command of the table into one that runs from the top of the workspace.
	line := func(command string) string {
		command = strings.ReplaceAll(command, "TOOL ", tool+" ")
		if f.dir == "" {
			return command
		}
		return "cd " + f.dir + " && " + command
	}
	part := Part{Name: r.name, Program: r.program, Dir: f.dir, Test: line(r.test), Toolchains: []string{r.family}}
	if r.toolchain != "" && tool == r.program {
		part.Toolchains = append(part.Toolchains, r.toolchain)
	}
	if r.fetch != nil {
		part.Fetch = r.fetch(f)
		part.Steps = append(part.Steps, Step{Command: part.Fetch})
	}
	for _, command := range r.install(f) {
		part.Steps = append(part.Steps, Step{Command: line(command)})
	}
	if r.warm != "" {
		part.Steps = append(part.Steps, Step{Command: line(r.warm), Optional: true})
	}
	locks := f.present(r.locks)
	if len(locks) == 0 {
		locks = f.present(r.manifests)
	}
	for _, name := range locks {
		part.Locks = append(part.Locks, nofollow.Join(f.dir, name))
	}
	return part
}
