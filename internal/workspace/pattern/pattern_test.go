package pattern

import (
	"testing"
)

func TestSet(t *testing.T) {
	set := NewSet([]string{".env.*", "Secrets/**", "**/.config/gcloud", "./top", "*.{pem,key}", "café/", "*.tfstate.*", "*[xy]z*"})
	for rel, want := range map[string]bool{
		"a/.ENV.local": true, ".env": false, "secrets": true, "secrets/a/b": true, "a/secrets/b": false, ".config/gcloud/x": true,
		"a/.config/gcloud": true, "top": true, "a/top": false, "a/b.KEY": true, "b.keys": false, "CAFE\u0301/x": true, "\u017fecrets": true,
		"a/b.tfstate.old": true, "b.tfstate": false, "a.tfstate-b": false, "1yz2": true, "1z2": false,
	} {
		if set.Covers(Fold(rel)) != want {
			t.Errorf("%q: want %v", rel, want)
		}
	}
}
