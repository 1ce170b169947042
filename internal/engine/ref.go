package engine

import (
	_ "crypto/sha256" // A reference with a digest parses only if its hash is linked.
	"fmt"

	"github.com/distribution/reference"

	"github.com/sandbox/sandbox/internal/fault"
)

// CheckRef refuses what is neither an image's name nor its id, before it becomes part of a request's path.
func CheckRef(ref string) error {
	if _, err := reference.ParseAnyReference(ref); err != nil {
		return fault.New(fault.Usage, fmt.Errorf("image %q: %w", ref, err), "Name an image like debian:12 or ghcr.io/team/image:tag.")
	}
	return nil
}

// FullRef spells out the registry and tag that Docker assumes, so that every engine takes a name to mean the same.
// An id, or what does not parse, is returned as it is.
func FullRef(ref string) string {
	parsed, _ := reference.ParseAnyReference(ref)
	if _, ok := parsed.(reference.Named); ok {
		if named, err := reference.ParseDockerRef(ref); err == nil {
			return named.String()
		}
	}
	return ref
}

// ShortRef is the name as Docker shows it.
func ShortRef(ref string) string {
	if named, err := reference.ParseNormalizedNamed(ref); err == nil {
		return reference.FamiliarString(named)
	}
	return ref
}
