package policy_test

import (
	"slices"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
)

func liveUser(t *testing.T) *harness.User {
	u := harness.New(t)
	u.Setenv("SANDBOX_PROFILE=standard")
	return u
}

func TestAllowedRunsOnlyWhatItCovers(t *testing.T) {
	t.Parallel()
	u := liveUser(t)
	uncovered := []string{"touch a; mkdir a2", "touch b $(mkdir b2)", "touch c > c2", "X=1 touch d"}
	// Saved as a Windows editor would.
	u.Write(u.ConfigPath("settings.json"), "\ufeff// mine\r\n{\"tools\": {\"allowed\": [\"run_shell_command(touch)\",],},}\r\n")
	for _, run := range []struct {
		flags []string
		code  int
	}{{nil, 3}, {yes(), 0}} {
		result, _ := shell(u, run.flags, append(uncovered, "touch covered")...)
		result.Exits(run.code)
		for _, name := range []string{"a", "b", "c", "d", "covered"} {
			if want := name == "covered" || run.flags != nil; u.Exists(name) != want {
				t.Errorf("with %q, %s exists: %v", run.flags, name, !want)
			}
		}
	}
}

func TestExclusionBeatsYesAndAllowed(t *testing.T) {
	t.Parallel()
	u := liveUser(t)
	names := []string{"a", "b", "c"}
	for _, name := range names {
		u.Write(name, "")
	}
	for _, exclude := range []string{`"run_shell_command(rm)"`, ""} {
		u.Write(u.ConfigPath("settings.json"), `{"tools": {"allowed": ["run_shell_command"], "exclude": [`+exclude+`]}}`)
		result, _ := shell(u, yes(), "true && rm a", "/bin/rm b", `"rm" c`)
		result.OK()
		for _, name := range names {
			if u.Exists(name) != (exclude != "") {
				t.Errorf("excluding [%s], %s exists: %v", exclude, name, u.Exists(name))
			}
		}
	}
}

func TestCoreIsAllThatTheModelGets(t *testing.T) {
	t.Parallel()
	u := liveUser(t)
	u.Write(u.ConfigPath("settings.json"), `{"tools": {"core": ["read_file", "glob", "run_shell_command(touch)"], "exclude": ["glob"]}}`)
	result, request := shell(u, yes(), "touch file", "mkdir folder")
	result.OK()
	offered := slices.Sorted(slices.Values(request.Tools))
	if !slices.Equal(offered, []string{"list_jobs", "read_file", "read_job", "run_shell_command", "stop_job"}) || !u.Exists("file") || u.Exists("folder") {
		t.Errorf("offered %q, with the results %+v", offered, request.Results())
	}
}
