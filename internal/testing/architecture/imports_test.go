package architecture_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

const (
	module = "github.com/sandbox/sandbox"
	root   = "../../.."
)

// goPackage is the part of what `go list` prints that these tests read.
type goPackage struct {
	ImportPath, Dir, Export string
	GoFiles, Imports, Deps  []string
}

func goList(t *testing.T, system string, args ...string) []goPackage {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list", "-json=ImportPath,Dir,Export,GoFiles,Imports,Deps"}, args...)...)
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0")
	var problems bytes.Buffer
	cmd.Stderr = &problems
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &problems)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		must.Succeed(t, decoder.Decode(&p))
		packages = append(packages, p)
	}
	return packages
}

// folderOf returns the folder of one of our packages, and "" for a library's.
func folderOf(importPath string) string {
	if importPath == module {
		return "."
	}
	if folder, ours := strings.CutPrefix(importPath, module+"/"); ours {
		return folder
	}
	return ""
}

func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") })
}

// listedProduct keeps what [product] found, because `go list` takes a second.
var listedProduct []goPackage

// product returns our packages on each system, without those that serve only tests.
func product(t *testing.T) []goPackage {
	t.Helper()
	if listedProduct != nil {
		return listedProduct
	}
	// `go test` runs a test again only if a file that the test itself has looked at has changed.
	watchSources(t)
	all := slices.Concat(goList(t, "linux", "./..."), goList(t, "darwin", "-e", "./..."))
	listedProduct = slices.DeleteFunc(all, func(p goPackage) bool {
		return within(folderOf(p.ImportPath), "e2e", "internal/testing", "internal/engine/enginetest") || len(p.GoFiles) == 0
	})
	return listedProduct
}

// layerOf returns the nearest listed folder above a package's, and the index of its layer, or -1.
func layerOf(folder string) (owner string, layer int) {
	layer = -1
	for i, folders := range layers {
		for _, listed := range folders {
			if within(folder, listed) && len(listed) > len(owner) {
				owner, layer = listed, i
			}
		}
	}
	return owner, layer
}

func TestImportsRunDownward(t *testing.T) {
	for _, p := range product(t) {
		from := folderOf(p.ImportPath)
		owner, layer := layerOf(from)
		if layer < 0 {
			t.Errorf("%s is in no layer; add it to rules_test.go and docs/contributing/architecture.md", from)
			continue
		}
		for _, imported := range p.Imports {
			to := folderOf(imported)
			if to == "" {
				continue
			}
			if otherOwner, otherLayer := layerOf(to); otherOwner != owner && otherLayer <= layer {
				t.Errorf("%s imports %s, which does not lie beneath it", from, to)
			}
		}
	}
}

func TestOnlyTheGuestLinksTheExecutors(t *testing.T) {
	linkedByGuest := false
	for _, p := range product(t) {
		folder := folderOf(p.ImportPath)
		links := slices.ContainsFunc(p.Deps, func(dep string) bool { return within(folderOf(dep), executors) })
		switch {
		case folder == "cmd/sandbox-guest":
			linkedByGuest = linkedByGuest || links
		case links && !within(folder, executors):
			t.Errorf("%s links %s, so a tool could run on the host", folder, executors)
		}
	}
	if !linkedByGuest {
		t.Errorf("the guest does not link %s, so this test looks for the wrong folder", executors)
	}
}

func TestTheGuestLinksNothingOfTheHost(t *testing.T) {
	watchSources(t)
	for _, dep := range goList(t, "linux", "./cmd/sandbox-guest")[0].Deps {
		if folder := folderOf(dep); folder != "" && !within(folder, guestMayLink...) {
			t.Errorf("the guest links %s, which is the host's", folder)
		}
		if dep == "os/exec" {
			t.Error("the guest links os/exec, whose statuses its one reaper would take")
		}
	}
}

func TestLibrariesStayWithTheirImporters(t *testing.T) {
	packages := product(t)
	for _, rule := range confined {
		var importers []string
		for _, p := range packages {
			if slices.ContainsFunc(p.Imports, func(imported string) bool { return within(imported, rule.library) }) {
				importers = append(importers, folderOf(p.ImportPath))
			}
		}
		for _, importer := range importers {
			if !within(importer, rule.importers...) {
				t.Errorf("%s imports %s, but %s", importer, rule.library, rule.reason)
			}
		}
		for _, listed := range rule.importers {
			if !slices.ContainsFunc(importers, func(importer string) bool { return within(importer, listed) }) {
				t.Errorf("%s does not import %s; take it out of rules_test.go", listed, rule.library)
			}
		}
	}
}

func watchSources(t *testing.T) {
	t.Helper()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist"}, entry.Name()):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go"):
			_, err = os.Stat(path)
		}
		return err
	})
	must.Succeed(t, err)
}
