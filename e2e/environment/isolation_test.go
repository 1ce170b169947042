package environment_test

import (
	"strings"
	"testing"
)

func TestWhatOneTaskWritesTheNextNeverSees(t *testing.T) {
	u := prepared(t)
	// Appending would reach the environment through a hard link.
	const poison = "echo poison >> ~/.cache/tool/entry; echo poison >> node_modules/dep/index.js; touch ~/planted node_modules/planted; "
	first := u.prints(u.task(poison+look), "cached\npoison\ninstalled\npoison\n")
	if line, _, _ := strings.Cut(first.Stderr, "\n"); !strings.Contains(line, "environment of ") {
		t.Errorf("the first line is %q", line)
	}
	poisoned := u.Session().ID
	u.prints(u.task(look+"; ls ~ node_modules | grep planted || true"), "cached\ninstalled\n").Omits("ignored")
	u.prints(u.Run("exec", "--resume", poisoned, "--", "sh", "-c", look), "cached\npoison\ninstalled\npoison\n")
	u.prints(u.task(look, "--fresh"), "").Omits("environment")
}

func TestALooserProfileGetsNoEnvironment(t *testing.T) {
	u := newUser(t)
	u.Profile("mine", "extends: untrusted\n")
	u.Setenv("SANDBOX_PROFILE=mine", "TOKEN=canary")
	u.Run("setup", "--", install).OK()
	u.prints(u.task(look), "cached\ninstalled\n")
	u.prints(u.task(look, "--profile", "trusted"), "").Says("has no environment", "`sandbox setup --profile trusted`")
	u.prints(u.task(look, "--env", "TOKEN"), "").Says("is given more than its set-up was", "sandbox setup --env TOKEN")
	u.Profile("mine", "extends: untrusted\nnetwork: {mode: public}\n")
	u.prints(u.task(look), "").Says("is given more than its set-up was")
}

func TestFromObeysHideAndTheRuleOnLooserProfiles(t *testing.T) {
	u := newUser(t)
	u.Profile("strict", "extends: untrusted\nworkspace: {hide: [secret.txt]}\n")
	u.task(install + "; echo canary | tee node_modules/secret.txt ~/secret.txt; echo edit > notes.txt").OK()
	donor := u.Session().ID
	const all = look + "; cat node_modules/secret.txt ~/secret.txt notes.txt 2>/dev/null || true"
	u.prints(u.task(all, "--from", donor), "cached\ninstalled\ncanary\ncanary\n").Says("files of session " + donor)
	u.prints(u.task(all, "--from", donor, "--profile", "strict"), "cached\ninstalled\n")
	u.task(all, "--from", donor, "--profile", "standard").Exits(2).Says("is given more than that one was")
	u.task(all, "--from", donor, "--fresh").Exits(2).Says("--from and --fresh contradict")

	u.Run("setup", "--from", donor, "--profile", "standard").Exits(2)
	u.Run("setup", "--from", donor, "--profile", "strict").OK()
	u.prints(u.task(all, "--profile", "strict"), "cached\ninstalled\n")
}

func TestALiveSessionGetsOnlyTheHomeAndItsPrivateFolders(t *testing.T) {
	u := newUser(t)
	u.Write(".gitignore", "dist\n")
	u.Profile("own", "extends: standard\nworkspace: {private: [node_modules]}\n")
	for _, profile := range []string{"standard", "own"} {
		u.Run("setup", "--profile", profile, "--", install+"; mkdir dist; touch dist/built").OK()
	}
	if u.Exists("node_modules") || u.Exists("dist") {
		t.Fatal("the set-up wrote to the user's folder")
	}
	u.prints(u.task(look, "--profile", "standard"), "cached\n")
	u.prints(u.task(look+"; test ! -e dist; echo mine > node_modules/new", "--profile", "own"), "cached\ninstalled\n")
	u.prints(u.Run("exec", "--profile", "own", "--", "cat", "node_modules/new"), "mine\n")
	if u.Exists("node_modules/dep") || u.Exists("node_modules/new") {
		t.Error("the private folder is the user's")
	}
}

func TestAVenvWhoseInterpreterIsInTheHomeFolderIsTheContainersOwn(t *testing.T) {
	u := newUser(t)
	const rebuild = "ls .venv; echo rebuilt > .venv/pyvenv.cfg"
	settings := "home = " + u.Home + "/.pyenv/versions/3.12.1/bin\r\nversion = 3.12.1\r\n"
	u.Write(".venv/pyvenv.cfg", settings)
	u.prints(u.task(rebuild, "--profile", "standard"), "")
	if got := u.Read(".venv/pyvenv.cfg"); got != settings {
		t.Errorf("the user's .venv now has %q", got)
	}

	u.Write(".venv/pyvenv.cfg", "home = /usr/bin\n")
	u.prints(u.task(rebuild, "--profile", "standard"), "pyvenv.cfg\n")
	if got := u.Read(".venv/pyvenv.cfg"); got != "rebuilt\n" {
		t.Errorf("a .venv that works inside is not shared: %q", got)
	}
}

func TestARepositoryCannotMakeSetupRun(t *testing.T) {
	u := newUser(t)
	u.Write(".sandbox/profile.yaml", "extends: untrusted\nsetup: ['touch ~/ran']\n")
	u.Write(".sandbox/settings.json", `{"profile": "./profile.yaml"}`)
	u.Run("setup", "--status").OK().Says("npm ci").Omits("touch")
	u.Run("trust").OK()
	u.prints(u.task("ls ~"), "").Says("`sandbox setup`")
	u.prints(u.task("ls ~", "--setup"), "ran\n")
}

func TestAFileMovedIntoTheEnvironmentsFolderIsNotDeletedByApply(t *testing.T) {
	u := prepared(t)
	u.Write("notes.txt", "my only copy\n")
	u.Write("old.txt", "really deleted\n")
	u.task("mv notes.txt node_modules/; rm old.txt").OK()
	u.Run("apply").Says("its deletion is held back", "node_modules/notes.txt")
	if !u.Exists("notes.txt") || u.Exists("old.txt") {
		t.Errorf("notes.txt exists: %v; old.txt exists: %v", u.Exists("notes.txt"), u.Exists("old.txt"))
	}
}
