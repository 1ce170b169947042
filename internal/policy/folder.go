package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/giturl"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/internal/policy/trust"
	"github.com/sandbox/sandbox/profiles"
)

// Folder is a workspace and the place of the user's decisions about it. It works while the settings are broken.
type Folder struct {
	Dirs dirs.Dirs
	// Path is absolute and has no symlinks.
	Path string
}

// OpenFolder finds a folder that exists; an empty path is the current one.
func OpenFolder(path string) (Folder, error) {
	own, err := dirs.Find()
	if err != nil {
		return Folder{}, err
	}
	path, err = findWorkspace(path)
	return Folder{Dirs: own, Path: path}, err
}

// NameFolder is OpenFolder for a folder that may be gone, about which decisions can still be taken back. For a URL,
// Path is the URL as sessions record it.
func NameFolder(path string) (Folder, error) {
	own, err := dirs.Find()
	if err != nil {
		return Folder{}, err
	}
	if giturl.Is(path) {
		url, err := giturl.Parse(path)
		return Folder{Dirs: own, Path: url.String()}, err
	}
	path, err = notation.Path(path, "")
	return Folder{Dirs: own, Path: dirs.Resolve(path)}, err
}

// UserSettings returns the path of the user's settings.json.
func (f Folder) UserSettings() string { return filepath.Join(f.Dirs.Config, "settings.json") }

func (f Folder) profilesDir() string { return filepath.Join(f.Dirs.Config, "profiles") }

func (f Folder) store() trust.Store { return trust.Store{Dir: f.Dirs.Config} }

// ProfileNames lists the built-in profiles and the user's own.
func (f Folder) ProfileNames() []string { return profiles.Loader{Dir: f.profilesDir()}.Names() }

// LoadProfile loads a profile that the user names, with no flags folded in.
func (f Folder) LoadProfile(ref string) (profiles.Profile, error) {
	return profiles.Load(f.typedRef(ref), f.profilesDir())
}

func isBareFile(ref string) bool { return notation.IsProfileFile(ref) && !strings.Contains(ref, "/") }

// typedRef makes a reference that the user typed absolute, if it is a file. A bare NAME.yaml is looked for among the
// user's own profiles first, and only then in the current folder.
func (f Folder) typedRef(ref string) string {
	if !notation.IsProfileFile(ref) {
		return ref
	}
	if isBareFile(ref) {
		own := filepath.Join(f.profilesDir(), ref)
		if _, err := os.Lstat(own); err == nil {
			return own
		}
	}
	if path, err := notation.Path(ref, ""); err == nil {
		return path
	}
	return ref
}

// loadHashed loads a profile, and hashes those of its files that lie in the workspace.
func (f Folder) loadHashed(ref string) (profiles.Profile, trust.Hashes, error) {
	files := map[string][]byte{}
	read := func(path string) ([]byte, error) {
		name, inside := f.relative(path)
		data, err := textfile.Read(path)
		if inside {
			files[name] = data
		}
		return data, err
	}
	profile, err := profiles.Loader{Dir: f.profilesDir(), Read: read}.Load(ref)
	return profile, trust.Hash(files), err
}

// Use remembers a profile for the folder.
func (f Folder) Use(ref string) (profiles.Profile, error) {
	ref = f.typedRef(ref)
	profile, files, err := f.loadHashed(ref)
	if err != nil {
		return profiles.Profile{}, err
	}
	return profile, f.store().Update(f.Path, func(r *trust.Record) { r.Profile = &trust.Choice{Ref: ref, Files: files} })
}

// ForgetProfile undoes Use.
func (f Folder) ForgetProfile() error {
	return f.store().Update(f.Path, func(r *trust.Record) { r.Profile = nil })
}

// findWorkspace returns the real path of a folder that exists.
func findWorkspace(given string) (string, error) {
	if giturl.Is(given) {
		return "", errNeedsFolder
	}
	path, info, err := statReal(given)
	name := cmp.Or(given, ".")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("the folder %s does not exist", name)
	case err != nil:
		err = fmt.Errorf("open the folder %s: %w", name, err)
	case !info.IsDir():
		err = fmt.Errorf("%s is not a folder", name)
	default:
		return dirs.Resolve(path), nil
	}
	return "", fault.New(fault.Usage, err, "Name a folder that exists with -C, or change into one.")
}

// statReal makes a path that the user typed absolute, follows its symlinks, and describes what is there.
func statReal(typed string) (path string, info fs.FileInfo, err error) {
	path, err = notation.Path(typed, "")
	if err != nil {
		return "", nil, err
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return "", nil, err
	}
	info, err = os.Stat(path)
	return path, info, err
}

// relative returns a path relative to the workspace if it lies there, as written or once its symlinks are followed.
// The user's settings never count as lying there, even if the workspace is the home folder.
func (f Folder) relative(path string) (name string, inside bool) {
	if dirs.Within(f.Dirs.Config, path) {
		return "", false
	}
	for _, spelling := range []string{path, dirs.Resolve(path)} {
		if dirs.Within(f.Path, spelling) {
			name, err := filepath.Rel(f.Path, spelling)
			return name, err == nil
		}
	}
	return "", false
}
