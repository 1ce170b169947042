package doctor

import (
	"slices"
	"testing"
)

// A canary in a file that the profile shows would be read, and be reported as a broken promise.
func TestNoCanaryIsPlantedWhereAnExceptionMatchesInAnotherLetterCase(t *testing.T) {
	s := &fixture{workspace: t.TempDir()}
	got := s.plantFor([]string{"keys", "tokens"}, []string{"KEYS"})
	if want := []string{"tokens", "nested/folder/tokens"}; !slices.Equal(got, want) {
		t.Errorf("planted %q, want %q", got, want)
	}
}
