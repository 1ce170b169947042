package manual_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

var (
	messageHeading = regexp.MustCompile(`(?m)^### .*`)
	message        = regexp.MustCompile("`([^`]+)`")
)

// Troubleshooting is searched by a message's words, so a message that is reworded has to be reworded there too.
func TestTroubleshootingQuotesMessagesThatExist(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join(harness.Checkout(), "docs/troubleshooting.md"))
	must.Succeed(t, err)
	headings := strings.Join(messageHeading.FindAllString(string(text), -1), "\n")
	quoted := message.FindAllStringSubmatch(headings, -1)
	if len(quoted) == 0 {
		t.Fatal("the page has no messages")
	}
	source := productSource(t)
	for _, match := range quoted {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(match[1]), "…", `%\S+`)
		if !regexp.MustCompile(pattern).MatchString(source) {
			t.Errorf("the product has no message %s", match[0])
		}
	}
}

// productSource returns the lines of Go that hold a string, outside the tests.
func productSource(t *testing.T) string {
	var lines strings.Builder
	checkout := os.DirFS(harness.Checkout())
	must.Succeed(t, fs.WalkDir(checkout, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(checkout, name)
		for line := range strings.Lines(string(text)) {
			if strings.Contains(line, `"`) {
				lines.WriteString(line)
			}
		}
		return err
	}))
	return lines.String()
}
