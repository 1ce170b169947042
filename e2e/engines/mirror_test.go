//go:build linux

package engines_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/casefs"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/wire"
)

// remoteWorld is for what is the same whichever way leads to the remote engine.
func remoteWorld(t *testing.T) world {
	t.Parallel()
	return newWorld(t, enginetest.OverTLS(t), harness.Binary())
}

func (w world) volumes() []string {
	if w.target.IsCluster() {
		return w.claims()
	}
	out, _ := w.target.Command(w.Env, "volume", "ls", "--quiet", "--filter", w.filter()).Output()
	return strings.Fields(string(out))
}

// removeVolumes leaves one whose container is still going.
func (w world) removeVolumes() {
	remove := []string{"volume", "rm"}
	if w.target.IsCluster() {
		remove = []string{"delete", "pvc", "--wait=false"}
	}
	if names := w.volumes(); len(names) > 0 {
		_ = w.target.Command(w.Env, append(remove, names...)...).Run()
	}
}

// removesVolume expects the user to have one volume before a command, and none after it.
func (w world) removesVolume(args ...string) {
	w.T.Helper()
	before := w.volumes()
	w.run(args...).OK().Omits("warning")
	if after := w.volumes(); len(before) != 1 || len(after) > 0 {
		w.T.Errorf("the volumes were %q before %q, and are %q", before, args, after)
	}
}

// filesSent returns what each start of the latest session has logged.
func (w world) filesSent() (counts []string) {
	for _, e := range w.Journal() {
		if e.Container != nil && strings.HasPrefix(e.Container.Text, "files sent: ") {
			counts = append(counts, strings.TrimSuffix(strings.Fields(e.Container.Text)[2], ","))
		}
	}
	return counts
}

func (w world) sentFiles(want ...string) {
	w.T.Helper()
	if counts := w.filesSent(); !slices.Equal(counts, want) {
		w.T.Errorf("the starts sent %q files, want %q", counts, want)
	}
}

// mirroredFiles is the suite's check of files, for an engine that cannot see them.
func mirroredFiles(t *testing.T, w world) {
	shared := filepath.Join(w.Root, "shared, files")
	w.Write(shared+"/note", "shared-note\n")
	w.Write(w.Home+"/secret", "home-canary\n")
	w.Write("sub/.env", "env-canary\n")
	w.Write("sub/.env.example", "env-example\n")
	w.Write("old/file", "old\n")
	script := `echo "user $(id -un), owner $(stat -c %U README), in $PWD"
		cat sub/.env sub/.env.example /shared/note /note '` + w.Home + `/secret'; grep -r canary /sandbox-mirror /sandbox-volume
		for file in made /shared/made /note /sandbox-guest; do (echo changed >$file) && echo "wrote $file."; done
		for dir in $HOME /tmp; do cp /bin/true $dir && $dir/true && echo "ran from $dir"; done
		chmod +x made; rm -r old; ln -s made link; mkfifo pipe; ls /sandbox-volume/*; true`
	w.sh(script, "--mount", shared+":/shared", "--mount", shared+"/note:/note").
		Says("user sandbox, owner sandbox, in "+w.Workspace+"\n", "env-example", "shared-note\nshared-note",
			"wrote made.", "ran from "+wire.HomePath, "ran from /tmp").
		Omits("canary", "wrote /", "folder-")
	if w.Exists("made") {
		t.Error("a change reached the folder before it was applied")
	}
	w.run("apply").OK()
	target, _ := os.Readlink(w.Path("link"))
	if info, err := os.Stat(w.Path("made")); err != nil || info.Mode()&0o100 == 0 || w.Read("made") != "changed\n" || target != "made" || w.Exists("old/file") {
		t.Errorf("the changes did not come back whole: %v, %v, link to %q", info, err, target)
	}
}

func TestTheRemoteEngineCannotSeeTheWorkspace(t *testing.T) {
	w := remoteWorld(t)
	// Behind a local socket it is taken for an engine of this machine.
	w.Setenv("DOCKER_HOST=unix://"+enginetest.RemoteSocket, "DOCKER_TLS_VERIFY=")
	w.run("exec", "-C", t.TempDir(), "--", "true").Exits(125).Says("bind source path does not exist")
}

func TestWhatCannotWorkRemotelyIsRefused(t *testing.T) {
	w := remoteWorld(t)
	w.run("exec", "--profile", "standard", "--", "true").Exits(2).Says("live workspace cannot work on a remote engine", "--profile untrusted")
	w.run("exec", "--image", "host", "--", "true").Exits(125).Says("image host cannot work on a remote engine")
	w.run("exec", "--mount", t.TempDir()+":/data:rw", "--", "true").Exits(2).Says("writable mount", "Mount it read-only")
	w.run("exec", "--mount", t.TempDir()+":"+filepath.Dir(w.Workspace), "--", "true").Exits(2).Says("is around the workspace", "one by one")
	w.run("exec", "--mount", t.TempDir()+":"+w.Path("data"), "--", "true").Exits(2).Says("cannot keep it read-only", "outside the workspace")
	w.run("exec", "--user", "1234", "--", "true").Exits(2).Says("--user needs an engine that runs as root on this machine")
	if names := w.volumes(); len(names) > 0 {
		t.Errorf("the engine was given %q", names)
	}
}

func TestRemoteGitHasOnlyWhatReferencesReach(t *testing.T) {
	w := remoteWorld(t)
	w.Git("init")
	w.Git("config", "user.name", "a")
	w.Git("config", "user.email", "a@example.com")
	w.Git("add", ".")
	w.Git("commit", "-m", "Begin")
	for _, name := range []string{"dropped", "staged", ".env"} {
		w.Write(name, name+"-content\n")
		w.Git("add", name)
		if name == "dropped" {
			w.Git("commit", "-m", "A mistake")
			w.Git("reset", "--hard", "HEAD^")
		}
	}
	w.Git("repack", "-a", "-d", "--keep-unreachable")
	const everyObject = "git cat-file --batch-all-objects --batch | strings"
	if all := w.Git("cat-file", "--batch-all-objects", "--batch"); !strings.Contains(all, "dropped-content") || !strings.Contains(all, ".env-content") {
		t.Fatal("the repository lacks what must not be sent")
	}
	w.sh(everyObject+"; echo new >new; git add new; git commit -q -m Added new && git log --oneline").
		Says("hello", "staged-content", "Added", "Begin").Omits("dropped-content", ".env-content")
	w.run("apply", "--branch", "result").OK()
	if got := w.Git("show", "result:new"); !strings.Contains(got, "new") {
		t.Errorf("the branch has %q", got)
	}

	w.use("readonly", "")
	w.run("exec", "--fresh", "--", "sh", "-c", "git log --oneline; git status --short; touch made").Exits(1).Says("Begin", "A  staged", "Read-only file system")
}

func TestAContinuedSessionSendsOnlyWhatDiffers(t *testing.T) {
	w := remoteWorld(t)
	for _, name := range []string{"same", "edited", "deleted", "forged"} {
		w.Write(name, "first\n")
	}
	w.sh("echo mine >made; mkdir -p ~/cache/read-only; echo kept >~/cache/read-only/file; chmod 555 ~/cache/read-only")
	w.Write("edited", "second\n")
	must.Succeed(t, os.Remove(w.Path("deleted")))
	// The kept folder is not believed: this leaves the size and the time as they were.
	forge := w.target.Command(w.Env, "run", "--rm", "--network", "none", "--volume", w.volumes()[0]+":/v", enginetest.Toolbox, "python3", "-c",
		"import glob, os; f, = glob.glob('/v/*/*/forged'); s = os.stat(f); open(f, 'w').write('false\\n'); os.utime(f, ns=(0, s.st_mtime_ns))")
	if out, err := forge.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	w.sh("cat same edited forged made ~/cache/read-only/file; ls").Says("first\nsecond\nfirst\nmine\nkept\n").Omits("deleted")
	w.sentFiles("5", "2")

	w.awaitNoContainer()
	w.removesVolume("prune")
	w.sh("cat made ~/cache/read-only/file").Says("mine\nkept\n")
}

func TestUndoAndTheUsersEditsReachARemoteContainer(t *testing.T) {
	t.Parallel()
	onEachMirror(t, undoAndEdit)
}

func undoAndEdit(t *testing.T, w world) {
	w.Model(fakemodel.Shell("echo worse >README; mkdir junk; touch junk/file"), fakemodel.Say("One."), fakemodel.Say("Two."))
	cmd := w.command("--yes")
	cmd.Env = append(cmd.Env, "TERM=dumb")
	terminal := w.OnTerminal(cmd)
	enter := func(line, want string) {
		t.Helper()
		terminal.Type(line + "\n")
		terminal.Expect(want)
	}
	enter("spoil it", "One.")
	enter("/undo", "Took back")
	enter(`!echo "[$(cat README) $(find . -name file | wc -l)]"`, "[hello 0]")
	w.Write("README", "edited\n")
	enter("go on", "Two.")
	enter(`!echo "[$(cat README)]"`, "[edited]")
	terminal.Type("/quit\n")
	terminal.Wait().OK()
}

func TestAFolderWithAMaskedFileIsMirroredLikeAnother(t *testing.T) {
	w := remoteWorld(t)
	w.Write("sub/notes", "first\n")
	w.Write("sub/private", "first\n")
	w.sh("echo masked-canary >sub/private")
	w.Profile("chosen", "extends: standard\nworkspace: {mode: review, hide: [private]}\n")
	w.Model(fakemodel.Shell("echo worse >sub/notes"), fakemodel.Say("One."))
	cmd := w.command("--yes", "--resume", w.Session().ID)
	cmd.Env = append(cmd.Env, "TERM=dumb")
	terminal := w.OnTerminal(cmd)
	for _, turn := range [][2]string{
		{"spoil it", "One."}, {"/undo", "Took back"},
		{`!echo "[$(cat sub/notes) $(grep -r 'masked-[c]anary' /sandbox-mirror | wc -l)]"; rm -r sub`, "[first 0]"},
	} {
		terminal.Type(turn[0] + "\n")
		terminal.Expect(turn[1])
	}
	terminal.Type("/quit\n")
	terminal.Wait().OK()
	if got := w.Read(w.written("sub/private")); got != "masked-canary\n" {
		t.Errorf("the masked file holds %q", got)
	}
}

// A Mac's disk ignores case, and a remote container's does not.
func TestAMirrorOnADiskThatIgnoresCase(t *testing.T) {
	w := remoteWorld(t)
	for _, name := range []string{"notes", "src/main", "Build/rules"} {
		w.Write(name, name+"-content\n")
	}
	backing, state := t.TempDir(), t.TempDir()
	casefs.Mount(t, backing, state)
	t.Cleanup(w.removeVolumes)
	w.Setenv("XDG_STATE_HOME=" + state)
	w.sh("mv notes NOTES; mv src SRC; echo program >build").Says(`"build" does not come back`, "Rename it")
	w.sh("cat [nN]* [sS]*/main Build/rules").Says("notes-content\nsrc/main-content\nBuild/rules-content\n")
}

func TestARemoteSessionStartsFromItsEnvironment(t *testing.T) {
	w := remoteWorld(t)
	w.Write(".gitignore", "node_modules\n")
	w.run("setup", "--", "sh", "-c", "mkdir node_modules; echo installed >node_modules/a; echo cached >~/cache").OK()
	w.sh("cat node_modules/a ~/cache").Says("installed\ncached\n")
}

func TestTheDiskLimitHoldsForWhatComesBack(t *testing.T) {
	w := remoteWorld(t)
	w.use("standard", "limits: {disk: 8m}")
	w.sh("truncate -s 1000G huge; echo small >small").Says("limits.disk", "did not come back")
	if w.Exists(w.written("huge")) || w.Read(w.written("small")) != "small\n" {
		t.Error("want the small file here, and not the huge one")
	}
}

func TestPathsThatAreTooDeepToTravelAreNamed(t *testing.T) {
	w := remoteWorld(t)
	deep, long := strings.Repeat("d/", wire.MaxEntryDepth), strings.Repeat(strings.Repeat("n", 250)+"/", 15)
	w.Write("sent/"+deep+"file", "")
	w.sh("mkdir -p fits/"+deep[6:]+" deep/"+deep+" ~/long/"+long).
		Says("are left out", `/sent/d/d/d"`, `/deep/d/d/d"`, `"`+wire.HomePath+"/long/nnn").Omits("/fits/")
}

func TestAMountInTheHomeFolderIsSaidToBeWritable(t *testing.T) {
	w := remoteWorld(t)
	w.Write(w.Root+"/rc", "mine\n")
	w.sh("echo changed >~/.rc", "--mount", w.Root+"/rc:"+wire.HomePath+"/.rc", "--mount", w.Root+"/rc:/rc").
		Says("cannot keep the mount at " + wire.HomePath + "/.rc read-only").Omits("mount at /rc")
	if got := w.Read(w.Root + "/rc"); got != "mine\n" {
		t.Errorf("the file holds %q", got)
	}
}
