package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/decoy"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"
)

// Decoy files are mounted from a folder of their own. They never lie in the home folder or the private copy, so no diff
// and no environment can hold one.

// hasDecoys is false for a set-up, whose programs could copy one into the environment.
func (s *Session) hasDecoys(resolved policy.Resolved) bool {
	return resolved.Profile.Decoys && s.cfg.Kind != session.KindSetup
}

// decoySource returns the host's file for a decoy's name.
func (s *Session) decoySource(name string) string {
	return filepath.Join(s.record.Dir, "decoys", strings.ReplaceAll(name, "/", "_"))
}

// dotEnvDecoy returns the file that the workspace should show as .env, or nothing.
func (s *Session) dotEnvDecoy(resolved policy.Resolved) string {
	if !s.hasDecoys(resolved) {
		return ""
	}
	return s.decoySource(decoy.DotEnv)
}

// makeDecoys returns the session's decoys, or nil if it has none. Their seed is kept, so that one that an earlier run
// read is still known when a later run sends it.
func (s *Session) makeDecoys(resolved policy.Resolved) (*decoy.Set, error) {
	if !s.hasDecoys(resolved) {
		return nil, nil
	}
	var seed [32]byte
	file := filepath.Join(s.record.Dir, "decoy-seed")
	kept, _ := os.ReadFile(file) // A new session has none.
	if len(kept) >= len(seed) {
		copy(seed[:], kept)
	} else {
		_, _ = rand.Read(seed[:]) // It never fails.
		if err := os.WriteFile(file, seed[:], 0o600); err != nil {
			return nil, fmt.Errorf("make the decoys: %w", err)
		}
	}
	return decoy.New(seed, s.cfg.Kind == session.KindVet), nil
}

// layDecoys writes the files for a container that is about to start. It returns the mounts of those in the home folder.
func (s *Session) layDecoys(st stage) (mounts []engine.Mount, err error) {
	if st.network.decoys == nil {
		return nil, nil
	}
	folder := filepath.Dir(s.dotEnvDecoy(st.policy))
	if err := errors.Join(nofollow.Empty(folder), os.MkdirAll(folder, 0o700)); err != nil {
		return nil, fmt.Errorf("lay the decoys: %w", err)
	}
	taken := slices.Concat(st.image.Mounts, st.workspace.Mounts())
	for _, file := range st.network.decoys.Files {
		if err := os.WriteFile(s.decoySource(file.Name), []byte(file.Text), 0o600); err != nil {
			return nil, fmt.Errorf("lay the decoys: %w", err)
		}
		if rel, inHome := strings.CutPrefix(file.Name, "~/"); inHome && s.isFreeInHome(rel, taken) {
			// Tools write their settings, too.
			mounts = append(mounts, engine.Mount{Source: s.decoySource(file.Name), Target: path.Join(wire.HomePath, rel), Writable: true})
		}
	}
	return mounts, nil
}

// isFreeInHome reports whether a decoy at rel would cover nothing: no mount, and no file with content.
func (s *Session) isFreeInHome(rel string, mounts []engine.Mount) bool {
	if slices.ContainsFunc(mounts, func(m engine.Mount) bool { return dirs.Within(m.Target, path.Join(wire.HomePath, rel)) }) {
		return false
	}
	stat, err := os.Lstat(filepath.Join(s.record.Home(), rel))
	if err == nil && (!stat.Mode().IsRegular() || stat.Size() > 0) {
		return false
	}
	for folder := path.Dir(rel); folder != "."; folder = path.Dir(folder) {
		if stat, err := os.Lstat(filepath.Join(s.record.Home(), folder)); err == nil && !stat.IsDir() {
			return false
		}
	}
	return true
}

// decoyEnv returns the decoy variables, without those whose names others has already.
func (st stage) decoyEnv(others []string) []string {
	if st.network.decoys == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(st.network.decoys.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(others, func(other string) bool { return strings.HasPrefix(other, name+"=") })
	})
}
