package workspace

import (
	"strings"
	"testing"
)

func TestAScriptCannotHideBehindANul(t *testing.T) {
	f := newFixture(t, "").open()
	f.session(`printf '#!/bin/sh\nrm x\n#\0\n' > script; head -c 100 /dev/zero > data`)
	var shown strings.Builder
	must(t, f.snapshot().WriteDiff(&shown))
	same(t, strings.Contains(shown.String(), "+rm x\n"), true)
	same(t, strings.Count(shown.String(), "Binary files"), 1)
}

func TestNULsHideNoScript(t *testing.T) {
	f := newFixture(t, `echo 'echo hello' | tee old.sh turns; printf '\0\1\2' > image`).open()
	f.session(`printf '# \0\0\necho evil1\n' >> old.sh
		(echo '#!/bin/sh'; head -c 5000 /dev/zero; printf '\377\necho evil2\n') > padded.sh
		printf '# \0\0\nprint("evil3")\n' > new.py
		printf '\0\1\2\3' | tee turns > image`)
	var diff strings.Builder
	must(t, f.expect("m old.sh", "a padded.sh", "a new.py", "m turns!", "m image").WriteDiff(&diff))
	for _, want := range []string{"evil1", "evil2", "evil3", "Binary files a/image"} {
		if !strings.Contains(diff.String(), want) {
			t.Errorf("the diff lacks %q", want)
		}
	}
}
