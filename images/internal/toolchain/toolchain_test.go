package toolchain

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

// files maps a path to its content, to "-> TARGET" for a symlink, or to "FIFO".
type files map[string]string

func project(t *testing.T, content files) Project {
	t.Helper()
	p := Project{Root: filepath.Join(dirs.Resolve(t.TempDir()), "project"), Hidden: func(name string) bool {
		return path.Base(name) == ".env" || path.Base(name) == ".aws"
	}}
	write(t, p, content)
	return p
}

func write(t *testing.T, p Project, content files) {
	t.Helper()
	for name, text := range content {
		name = filepath.Join(p.Root, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		switch target, isLink := strings.CutPrefix(text, "-> "); {
		case err != nil:
		case isLink:
			err = os.Symlink(target, name)
		case text == "FIFO":
			err = syscall.Mkfifo(name, 0o600)
		default:
			err = os.WriteFile(name, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func pack(t *testing.T, p Project) (Packed, []string) {
	t.Helper()
	recipe, err := p.Find()
	if err != nil {
		t.Fatal(err)
	}
	var b bytes.Buffer
	packed, err := p.Pack(t.Context(), recipe, &b)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	archive := tar.NewReader(&b)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		names = append(names, header.Name)
	}
	return packed, names[1:]
}

func TestDevcontainerAsPeopleSaveIt(t *testing.T) {
	p := project(t, files{"docker/Dev": "FROM x", ".devcontainer/devcontainer.json": "\ufeff{\r\n // ours\r\n" + `
		"name": "x", "Image": "other", "mounts": ["/:/host"], "initializeCommand": "id",
		"build": {"dockerfile": "../docker/Dev", "context": "..", "target": "dev", "options": ["--privileged"],
			"args": {"V": "1", "T": "${localEnv:TOKEN}"},},
	} // end`})
	got, err := p.Find()
	if err != nil {
		t.Fatal(err)
	}
	want := Recipe{
		Files: []File{got.Files[0], {"docker/Dev", []byte("FROM x")}}, Context: ".", Target: "dev", Args: map[string]string{"V": "1"},
		Skipped: []string{"Image", "build.args.T", "build.options", "initializeCommand", "mounts"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if !bytes.Contains(got.Files[0].Content, []byte("// ours")) {
		t.Error("the bytes that trust is checked against were changed")
	}
}

func TestRefusals(t *testing.T) {
	const json = ".devcontainer.json"
	for want, content := range map[string]files{
		"../Dockerfile lies outside":        {json: `{"build": {"dockerfile": "../Dockerfile"}}`, "../Dockerfile": "FROM x"},
		".. lies outside":                   {json: `{"build": {"dockerfile": "D", "context": ".."}}`, "D": "FROM x"},
		"have to be relative":               {json: `{"build": {"dockerfile": "D", "context": "/"}}`, "D": "FROM x"},
		"out is a symlink":                  {json: `{"build": {"dockerfile": "D", "context": "out"}}`, "D": "FROM x", "out": "-> .."},
		".aws is hidden":                    {json: `{"build": {"dockerfile": "D", "context": ".aws"}}`, "D": "FROM x", ".aws/credentials": ""},
		".env is hidden":                    {json: `{"dockerFile": ".env"}`, ".env": "KEY=1"},
		".sandbox/Dockerfile is a symlink":  {".sandbox/Dockerfile": "-> ../.env", ".env": "KEY=1"},
		".sandbox is a symlink":             {".sandbox": "-> ../other", "../other/Dockerfile": "FROM x"},
		"not a regular file":                {".sandbox/Dockerfile": "FIFO"},
		"larger than 256 KiB":               {".sandbox/Dockerfile": strings.Repeat("#", maxRecipeSize+1)},
		"it uses Compose":                   {json: `{"dockerComposeFile": "compose.yml"}`},
		`neither "image" nor`:               {json: `{"name": "app"}`},
		`"image" has the wrong type`:        {json: `{"image": 1}`},
		"not a JSON object":                 {json: `[]`},
		".devcontainer.json: hujson: line ": {json: `{`},
	} {
		p := project(t, content)
		recipe, err := p.Find()
		if err == nil {
			_, err = p.Pack(t.Context(), recipe, io.Discard)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := project(t, files{"Dockerfile": "FROM x"}).Find(); !errors.Is(err, ErrNone) {
		t.Errorf("a project with no description: got %v", err)
	}
}

func TestContextHoldsNoSecretAndNoWayOut(t *testing.T) {
	p := project(t, files{
		".sandbox/Dockerfile": "FROM x\nCOPY . /src", ".dockerignore": "\ufeff.*ignore\r\n.sandbox\r\nbuild\r\n!build/keep\r\n.aws\r\n!.aws/key\r\n",
		"a/.env": "", ".aws/key": "", ".git/config": "", "a/main.go": "", "build/big": "", "build/keep": "", DockerfileName: "FROM evil",
		"a/in": "-> main.go", "a/up": "-> ../../secret", "abs": "-> /etc/hostname", "pipe": "FIFO", "../secret": "",
	})
	packed, names := pack(t, p)
	if diff := cmp.Diff([]string{"a", "a/in", "a/main.go", "build/keep"}, names); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{".git", "a/.env", "a/up", "abs", "pipe"}, packed.LeftOut); diff != "" {
		t.Error(diff)
	}
	p.Hidden = func(string) bool { return false }
	if _, names := pack(t, p); !strings.Contains(strings.Join(names, " "), "a/.env") {
		t.Errorf("with nothing hidden, got %v", names)
	}
}

func TestContextHoldsWhatIsCopied(t *testing.T) {
	const all = "a a/1.txt a/2.go b c link"
	for dockerfile, want := range map[string]string{
		"RUN true\n# COPY c /":                            "",
		"copy --chown=1 ./a/*.txt \\\r\n # why\r\n c /d/": "a a/1.txt c",
		`ADD ["/a", "/x y"]`:                              "a a/1.txt a/2.go",
		"COPY --from=build c /":                           "",
		"COPY link /":                                     "b link",
		"COPY ${X} /":                                     all,
		"# escape=`\nCOPY c /":                            all,
	} {
		_, names := pack(t, project(t, files{
			".sandbox/Dockerfile": dockerfile, ".dockerignore": ".*", "a/1.txt": "", "a/2.go": "", "b": "", "c": "", "link": "-> b",
		}))
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%q: got %q, want %q", dockerfile, got, want)
		}
	}
}

func TestDigestFollowsContent(t *testing.T) {
	p := project(t, files{".sandbox/Dockerfile": "FROM x\nCOPY deps /", "deps": "1", "main.go": "1"})
	first, _ := pack(t, p)
	write(t, p, files{"main.go": "2"})
	if err := os.Chtimes(filepath.Join(p.Root, "deps"), time.Time{}, time.Unix(1, 0)); err != nil {
		t.Fatal(err)
	}
	if again, _ := pack(t, p); again.Digest != first.Digest {
		t.Error("a time, or a file that is not copied, changed the digest")
	}
	write(t, p, files{"deps": "2"})
	if changed, _ := pack(t, p); changed.Digest == first.Digest {
		t.Error("a copied file did not change the digest")
	}
}

func TestWhatAHiddenNameStandsForIsLeftOut(t *testing.T) {
	p := project(t, files{
		".sandbox/Dockerfile": "COPY config /", ".env": "-> config/production", ".aws": "-> config/cloud", "b/.env": "KEY=1",
		"config/production": "KEY=2", "config/cloud/key": "3", "config/public": "",
	})
	if err := os.Link(filepath.Join(p.Root, "b/.env"), filepath.Join(p.Root, "config/twin")); err != nil {
		t.Fatal(err)
	}
	if _, names := pack(t, p); strings.Join(names, " ") != "config config/public" {
		t.Errorf("got %v", names)
	}
}

func TestDevcontainerInUTF16(t *testing.T) {
	saved, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+`{"image": "node:22"}`)))
	recipe, err := project(t, files{".devcontainer.json": string(saved)}).Find()
	if err != nil || recipe.Image != "node:22" {
		t.Errorf("got the image %q, %v", recipe.Image, err)
	}
}
