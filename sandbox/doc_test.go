package sandbox

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// The package's comment tells a reader to ignore every name that it does not list.
func TestThePackageCommentListsTheWholeAPI(t *testing.T) {
	api, err := os.ReadFile("../api.txt")
	must.Succeed(t, err)
	comment, err := os.ReadFile("doc.go")
	must.Succeed(t, err)

	typeOrFunction := regexp.MustCompile(`(?m)^sandbox\.(\w+) (?:type|func|=)`)
	matches := typeOrFunction.FindAllStringSubmatch(string(api), -1)
	if len(matches) == 0 {
		t.Fatal("api.txt lists nothing of this package")
	}
	for _, match := range matches {
		if name := match[1]; !strings.Contains(string(comment), "["+name+"]") {
			t.Errorf("doc.go does not list %s", name)
		}
	}
}
