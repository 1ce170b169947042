package session

import (
	"regexp"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
)

// commandWithoutID matches a command in a hint that would act on the folder's latest session.
var commandWithoutID = regexp.MustCompile("(`sandbox (?:diff|apply|undo|discard))(`| --)")

// NameInHint has the commands in err's hint name a session. Whoever followed the hint would otherwise apply, discard or
// continue the work of another.
func NameInHint(err error, ref string) error {
	kind, hint := fault.Describe(err)
	named := commandWithoutID.ReplaceAllString(hint, "${1} "+ref+"${2}")
	named = strings.ReplaceAll(named, "`sandbox cp ID:", "`sandbox cp "+ref+":")
	named = strings.ReplaceAll(named, "--resume latest", "--resume "+ref)
	if named == hint {
		return err
	}
	return fault.New(kind, err, named)
}
