package batch

import (
	"strings"
	"testing"
)

func TestLiveJobsThatShareFilesShareALane(t *testing.T) {
	var jobs []job
	for i, folder := range []string{"/a/x", "", "/a/y", "/ab", "/a", "", "/ab"} {
		jobs = append(jobs, job{entry: entry{name: string(rune('0' + i))}, liveFolder: folder})
	}
	var lanes []string
	for _, lane := range inLanes(jobs) {
		names := ""
		for _, j := range lane {
			names += j.name
		}
		lanes = append(lanes, names)
	}
	if got := strings.Join(lanes, " "); got != "024 1 36 5" {
		t.Errorf("the lanes are %s", got)
	}
}
