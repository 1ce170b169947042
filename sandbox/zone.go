package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/wire"
)

// zoneRule matches a zone in POSIX's notation, such as JST-9 or CET-1CEST,M3.5.0,M10.5.0/3.
var zoneRule = regexp.MustCompile(`^([A-Za-z]{3,6}|<[\w+-]{3,6}>)[+-]?\d{1,2}(:\d\d){0,2}(([A-Za-z]{3,6}|<[\w+-]{3,6}>)[\d,./:JM+-]{0,40})?$`)

// userZone returns the user's time zone. Nothing but a zone comes of TZ, whatever it holds.
func userZone() wire.Zone {
	const database = "/usr/share/zoneinfo"
	setting := cmp.Or(strings.TrimPrefix(os.Getenv("TZ"), ":"), "/etc/localtime")
	if zoneRule.MatchString(setting) {
		return wire.Zone{Rule: setting}
	}
	file := setting
	if !filepath.IsAbs(file) {
		file = filepath.Join(database, file)
	}
	data, err := textfile.Read(file)
	if err != nil || !strings.HasPrefix(string(data), "TZif") {
		return wire.Zone{}
	}
	var zone wire.Zone
	_, zone.Name, _ = strings.Cut(dirs.Resolve(file), "/zoneinfo/")
	// The file's last line is the rule for the present.
	text := strings.TrimSuffix(string(data), "\n")
	rule := text[strings.LastIndexByte(text, '\n')+1:]
	if zoneRule.MatchString(rule) {
		zone.Rule = rule
	}
	return zone
}
