package pattern

import (
	"testing"
)

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		pattern        string
		covers, spares []string
	}{
		{".env.*", []string{"a/.ENV.local"}, []string{".env"}},
		{"Secrets/**", []string{"secrets", "secrets/a/b", "\u017fecrets"}, []string{"a/secrets/b"}},
		{"**/.config/gcloud", []string{".config/gcloud/x", "a/.config/gcloud"}, nil},
		{"./top", []string{"top"}, []string{"a/top"}},
		{"*.{pem,key}", []string{"a/b.KEY"}, []string{"b.keys"}},
		{"café/", []string{"CAFE\u0301/x"}, nil},
		{"*.tfstate.*", []string{"a/b.tfstate.old"}, []string{"b.tfstate", "a.tfstate-b"}},
		{"*[xy]z*", []string{"1yz2"}, []string{"1z2"}},
	} {
		set := NewSet([]string{c.pattern})
		for _, rel := range c.covers {
			if !set.Covers(Fold(rel)) {
				t.Errorf("%q does not cover %q", c.pattern, rel)
			}
		}
		for _, rel := range c.spares {
			if set.Covers(Fold(rel)) {
				t.Errorf("%q covers %q", c.pattern, rel)
			}
		}
	}
}
