package git

import (
	"context"
	"slices"
	"strings"
)

// Committed returns the object id that HEAD has for each of the paths that it holds.
func (r *Repo) Committed(ctx context.Context, paths []string) (map[string]string, error) {
	refs, err := r.Refs(ctx)
	if err != nil || refs.Head == "" {
		return nil, err
	}
	s, err := r.scratchWith(nil)
	if err != nil {
		return nil, err
	}
	defer s.remove()
	ids := map[string]string{}
	for some := range slices.Chunk(paths, pathsPerCall) {
		args := append([]string{"--literal-pathspecs", "ls-tree", "-z", refs.Head, "--"}, some...)
		out, err := s.run(ctx, nil, args...)
		if err != nil {
			return nil, err
		}
		for _, line := range splitZeroEnded(out) {
			// A line is "MODE TYPE ID\tPATH".
			facts, path, _ := strings.Cut(line, "\t")
			if fields := strings.Fields(facts); len(fields) == 3 {
				ids[path] = fields[2]
			}
		}
	}
	return ids, nil
}
