package mirror_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/sandbox/internal/mirror"
)

// liar is a guest that answers with whatever it writes, until the host stops reading.
type liar func(*wire.Transfer) error

func (lie liar) Transfer(_ context.Context, _ wire.Request, use func(*wire.Transfer) error) error {
	fromGuest, toHost := io.Pipe()
	defer fromGuest.Close()
	go func() {
		t := wire.NewTransfer(duplex{new(bytes.Buffer), toHost})
		toHost.CloseWithError(errors.Join(lie(t), t.Send(wire.Entry{Kind: wire.EntryEnd})))
	}()
	return use(wire.NewTransfer(duplex{fromGuest, io.Discard}))
}

type duplex struct {
	io.Reader
	io.Writer
}

const limit = 1 << 20

// pull has a guest answer for the trees "copy" and "read-only", which lie in the folder returned, beside "outside".
func pull(t *testing.T, guest liar) (root string, err error) {
	root = t.TempDir()
	for _, name := range []string{"copy", "read-only", "outside"} {
		if err := errors.Join(os.Mkdir(filepath.Join(root, name), 0o700), os.WriteFile(filepath.Join(root, name, "file"), []byte("ours"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	trees := []mirror.Tree{
		{Source: root + "/copy", At: "copy", Back: true}, {Source: root + "/read-only", At: "read-only"},
		{Source: root + "/read-only/file", At: "copy/above/inner"},
	}
	_, err = mirror.New(guest, mirror.Config{Trees: trees, Staging: root + "/staging", Limit: limit}).Pull(t.Context())
	return root, err
}

// sends returns a guest that sends these entries, each file with the content "evil".
func sends(entries ...wire.Entry) liar {
	return func(t *wire.Transfer) (err error) {
		for _, e := range entries {
			if e.Kind == wire.EntryFile {
				e.Size, e.Perm = 4, 0o600
				_, err = t.SendFile(e, strings.NewReader("evil"))
			} else {
				err = t.Send(e)
			}
		}
		return err
	}
}

func file(path string) wire.Entry { return wire.Entry{Kind: wire.EntryFile, Path: path} }
func gone(path string) wire.Entry { return wire.Entry{Kind: wire.EntryGone, Path: path} }
func link(path, target string) wire.Entry {
	return wire.Entry{Kind: wire.EntryLink, Path: path, Text: target}
}

func holds(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestAGuestWritesItsOwnTree(t *testing.T) {
	root, err := pull(t, sends(file("copy/file")))
	if got := holds(root + "/copy/file"); err != nil || got != "evil" {
		t.Errorf("the file holds %q: %v", got, err)
	}
}

func TestAGuestReachesNothingElse(t *testing.T) {
	for name, guest := range map[string]liar{
		"dots":                     sends(file("copy/../outside/file")),
		"an absolute path":         sends(file("/outside/file")),
		"no tree":                  sends(file("outside/file")),
		"a read-only tree":         sends(file("read-only/file"), gone("read-only/file")),
		"a write through a link":   sends(link("copy/door", "../outside"), file("copy/door/file")),
		"a write onto a link":      sends(link("copy/door", "../outside/file"), file("copy/door")),
		"a removal through a link": sends(link("copy/door", "../outside"), gone("copy/door/file")),
		"a folder's mode":          sends(link("copy/door", "../outside"), wire.Entry{Kind: wire.EntryFolder, Path: "copy/door", Perm: 0o777}),
		"a link for the tree":      sends(link("copy", "outside"), file("copy/file")),
	} {
		t.Run(name, func(t *testing.T) {
			root, _ := pull(t, guest) // It may be refused or passed over.
			if holds(root+"/outside/file") != "ours" || holds(root+"/read-only/file") != "ours" {
				t.Error("a file outside the tree has changed")
			}
			if info, err := os.Stat(root + "/outside"); err != nil || info.Mode().Perm() != 0o700 {
				t.Errorf("the folder outside has changed: %v, %v", info, err)
			}
		})
	}
}

func TestAFolderAboveATreeStays(t *testing.T) {
	root, err := pull(t, sends(file("copy/above/file"), link("copy/above", ".."), gone("copy/above")))
	if got := holds(root + "/copy/above/file"); err != nil || got != "evil" {
		t.Errorf("the file in it holds %q: %v", got, err)
	}
}

func TestFoldersThatWereNotSentTakeRoomToo(t *testing.T) {
	var deep []wire.Entry
	for _, top := range "abcdef" {
		deep = append(deep, file("copy/"+string(top)+strings.Repeat("/x", 100)))
	}
	if _, err := pull(t, sends(deep[0])); err != nil {
		t.Errorf("100 folders should fit: %v", err)
	}
	if _, err := pull(t, sends(deep...)); !errors.Is(err, wire.ErrProtocol) {
		t.Errorf("600 folders should be refused, got %v", err)
	}
}

func TestEndlessDataIsCutOff(t *testing.T) {
	forever := func(e wire.Entry) liar {
		return func(t *wire.Transfer) (err error) {
			for err == nil {
				err = sends(e)(t)
			}
			return err
		}
	}
	for name, guest := range map[string]liar{
		"one file": func(t *wire.Transfer) error {
			_, err := t.SendFile(wire.Entry{Kind: wire.EntryFile, Path: "copy/file", Size: 1 << 50}, strings.NewReader(""))
			return err
		},
		"files":    forever(file("copy/file")),
		"removals": forever(gone("copy/file")),
		"reports":  forever(wire.Entry{Kind: wire.EntryTooDeep, Path: "copy/folder"}),
	} {
		t.Run(name, func(t *testing.T) {
			root, err := pull(t, guest)
			if _, left := os.Stat(root + "/staging"); !errors.Is(err, wire.ErrProtocol) || holds(root+"/copy/file") != "ours" || left == nil {
				t.Errorf("want a refusal that leaves all as it was, got %v", err)
			}
		})
	}
}
