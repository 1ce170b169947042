package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/internal/policy/settings"
	"github.com/sandbox/sandbox/internal/policy/trust"
	"github.com/sandbox/sandbox/profiles"
)

// project is a repository's own configuration. Each file is read once, so what is hashed is what is parsed and used.
type project struct {
	folder string
	// files holds the bytes of all that trust covers, by path within the folder.
	files    map[string][]byte
	settings settings.File
	// profileRef and profile are what the settings choose, if they do.
	profileRef string
	profile    profiles.Profile
	// ignored says what the project asked for and cannot have.
	ignored []string
}

// settingsName returns which file holds a project's settings, or nothing. It opens none.
func settingsName(folder string) string {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return ""
	}
	defer root.Close()
	for _, name := range []string{".sandbox/settings.json", ".gemini/settings.json"} {
		if _, err := root.Lstat(name); !textfile.Missing(err) {
			return name
		}
	}
	return ""
}

// readProject returns what it has read so far along with an error.
func readProject(folder, profilesDir string) (*project, error) {
	p := &project{folder: folder, files: map[string][]byte{}}
	p.readToolchain()
	name := settingsName(folder)
	if name == "" {
		return p, nil
	}
	data, err := p.read(name)
	if err == nil {
		p.settings, err = settings.Parse(filepath.Join(folder, name), data)
	}
	if err != nil {
		return p, fault.Default(fault.Usage, err)
	}
	if p.settings.Model != "" {
		p.settings.Model = ""
		p.ignore("the model")
	}
	if p.settings.Profile == "" {
		return p, nil
	}
	return p, p.readProfile(profilesDir)
}

func (p *project) ignore(what string) {
	p.ignored = append(p.ignored, fmt.Sprintf("A project cannot set %s; that part of its configuration is ignored.", what))
}

// read takes a path within the folder, and follows no symlink out of it.
func (p *project) read(name string) ([]byte, error) {
	if data, ok := p.files[name]; ok {
		return data, nil
	}
	root, err := os.OpenRoot(p.folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	data, err := textfile.ReadIn(root, name)
	if err == nil {
		p.files[name] = data
	}
	return data, err
}

func (p *project) readPath(path string) ([]byte, error) {
	name, err := filepath.Rel(p.folder, path)
	if err != nil || !filepath.IsLocal(name) {
		return nil, fmt.Errorf("a project cannot name %s, which is outside its folder", path)
	}
	return p.read(name)
}

func (p *project) readProfile(profilesDir string) error {
	ref, err := refIn(p.settings)
	if err != nil {
		return err
	}
	// A project's profile extends only files within the project, or one of the user's own profiles. From there on the
	// user chose what is extended, so it may lie anywhere.
	own := false
	loader := profiles.Loader{Dir: profilesDir, Read: func(path string) ([]byte, error) {
		own = own || filepath.Dir(path) == profilesDir
		if own {
			return textfile.Read(path)
		}
		return p.readPath(path)
	}}
	profile, err := loader.Load(ref)
	if err != nil {
		return fmt.Errorf("%s: profile: %w", p.settings.Path, err)
	}
	// These are dropped even if they came from the user's own profile: the project would still be the one that chose them.
	if len(profile.Credentials) > 0 {
		p.ignore("credentials")
	}
	if len(profile.Env.Pass) > 0 {
		p.ignore("env.pass")
	}
	profile.Credentials, profile.Env.Pass = nil, nil
	p.profileRef, p.profile = ref, profile
	return nil
}

// refIn returns the profile that a settings file chooses. A relative path starts at that file's folder.
func refIn(file settings.File) (string, error) {
	if !notation.IsProfileFile(file.Profile) {
		return file.Profile, nil
	}
	return notation.Path(file.Profile, filepath.Dir(file.Path))
}

// readToolchain reads the files that describe a project's image. One that cannot be read is not trusted, and so never built.
func (p *project) readToolchain() {
	for _, name := range []string{".sandbox/Dockerfile", ".devcontainer/devcontainer.json", ".devcontainer.json"} {
		data, err := p.read(name)
		if err != nil {
			p.skip(err)
			continue
		}
		var container struct {
			Build      struct{ Dockerfile string }
			DockerFile string
		}
		if filepath.Ext(name) != ".json" {
			continue
		}
		if err := settings.Unmarshal(name, data, &container); err != nil {
			continue // It names no Dockerfile that could be built.
		}
		for _, dockerfile := range []string{container.Build.Dockerfile, container.DockerFile} {
			if dockerfile != "" {
				_, err := p.readPath(filepath.Join(p.folder, filepath.Dir(name), dockerfile))
				p.skip(err)
			}
		}
	}
}

// skip notes why a file could not be read, unless it is just missing.
func (p *project) skip(err error) {
	if err != nil && !textfile.Missing(err) {
		p.ignored = append(p.ignored, fmt.Sprintf("A file of the project is ignored: %v.", err))
	}
}

// admitProject takes in the project's configuration if exactly that content is trusted. Nothing that a project holds
// makes it fail, and of an untrusted folder it opens no file.
func (r *Resolved) admitProject(folder Folder) error {
	if r.URL != nil || r.flags.Stranger {
		return nil
	}
	state, err := folder.store().Read()
	if err != nil {
		return err
	}
	r.record = state.Records[folder.Path]
	r.Trusted = state.Trusts(folder.Path)
	if !r.Trusted || r.record.Trusted == nil {
		// An agent in the container reads its own settings, trusted or not, so it would be wrong to call them ignored.
		name := settingsName(folder.Path)
		agentMayRead := r.flags.Agent != "" && !strings.HasPrefix(name, ".sandbox")
		if name != "" && !agentMayRead {
			r.notice("%s is ignored until you trust it. `sandbox trust` does that, and shows what it turns on.", name)
		}
		return nil
	}
	p, err := readProject(folder.Path, folder.profilesDir())
	changed := r.record.Trusted.Files.Changed(trust.Hash(p.files))
	switch {
	case err != nil:
		r.Trusted = false
		r.notice("This folder counts as untrusted, and its settings are ignored: %v. Mend that, then run `sandbox trust`.", err)
	case len(changed) > 0:
		r.Trusted = false
		r.notice("%s changed since you trusted this folder. It counts as untrusted, and its settings are ignored, until you run `sandbox trust` again.",
			strings.Join(changed, ", "))
	default:
		r.project = *p
		r.Notices = append(r.Notices, p.ignored...)
	}
	return nil
}

// TrustedFile returns the bytes of a project's file, as they were when their hash was checked, if the user trusts
// exactly them. The path is absolute or relative to the workspace.
func (r Resolved) TrustedFile(path string) ([]byte, bool) {
	if filepath.IsAbs(path) {
		path, _ = filepath.Rel(r.Workspace, path)
	}
	data, ok := r.project.files[filepath.Clean(path)]
	return data, ok
}
