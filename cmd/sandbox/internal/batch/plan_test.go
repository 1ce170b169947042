package batch

import (
	"slices"
	"strings"
	"testing"
)

func TestLiveJobsThatShareFilesShareALane(t *testing.T) {
	jobs := []job{
		{entry: entry{name: "inside"}, liveFolder: "/a/x"},
		{entry: entry{name: "on a copy"}},
		{entry: entry{name: "beside it"}, liveFolder: "/a/y"},
		{entry: entry{name: "elsewhere"}, liveFolder: "/ab"},
		{entry: entry{name: "above both"}, liveFolder: "/a"},
		{entry: entry{name: "on another copy"}},
		{entry: entry{name: "elsewhere too"}, liveFolder: "/ab"},
	}
	var got []string
	for _, lane := range inLanes(jobs) {
		var names []string
		for _, j := range lane {
			names = append(names, j.name)
		}
		got = append(got, strings.Join(names, ", "))
	}
	want := []string{"inside, beside it, above both", "on a copy", "elsewhere, elsewhere too", "on another copy"}
	if !slices.Equal(got, want) {
		t.Errorf("the lanes are %q, want %q", got, want)
	}
}
