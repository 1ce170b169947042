package embedded_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTheEmbeddedSourcesAreComplete(t *testing.T) {
	list := func(args ...string) []string {
		cmd := exec.Command("go", append([]string{"list"}, args...)...)
		cmd.Env = append(os.Environ(), "GOOS=linux")
		output, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Fields(string(output))
	}
	embedded := list("-f", `{{range .EmbedFiles}}{{$.ImportPath}}/{{.}} {{end}}`, ".")
	needed := list("-deps", "-f", `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}{{end}}`, "./cmd/sandbox-guest")
	if len(needed) == 0 {
		t.Fatal("the guest has no files")
	}
	for _, file := range needed {
		if !slices.Contains(embedded, file) {
			t.Errorf("the guest needs %s: add its folder in embedded.go", file)
		}
	}
}
