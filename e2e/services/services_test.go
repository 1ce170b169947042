package services

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

// userWith returns a user whose profile has these lines under `services`.
func userWith(t *testing.T, services string) *harness.User {
	u := harness.New(t)
	u.Profile("served", "extends: untrusted\nnetwork: {mode: none}\nservices:\n  "+services+"\n")
	u.Setenv("SANDBOX_PROFILE=served")
	return u
}

func TestACheckGetsTheServicesWithoutTheSessionsData(t *testing.T) {
	t.Parallel()
	u := userWith(t, fmt.Sprintf("cache: {image: %q, ports: [6379]}", redisImage(t)))
	u.Model(fakemodel.Shell("redis-cli -h cache set key value"), fakemodel.Say("Done."))
	u.Run("run", "--yes", "--check", `echo "keys: $(redis-cli -h cache dbsize)"`, "fill it").OK().Says("│ OK", "keys: 0")
	if timeline := u.Run("logs").OK().Stdout; strings.Count(timeline, "cache ready") != 2 {
		t.Errorf("want the session's service and the check's on the timeline:\n%s", timeline)
	}
	u.AwaitNoContainer()
}

func TestPostgresAndRedisServeASessionWithNoNetwork(t *testing.T) {
	t.Parallel()
	const password = "canary-7c41d2"
	u := userWith(t, fmt.Sprintf("db: {image: %q, ports: [5432], env: {POSTGRES_PASSWORD: %s}, start_timeout: 2m}\n  cache: {image: %q, ports: [6379]}",
		postgresImage(t), password, redisImage(t)))
	u.Write("password", password)
	u.Run("exec", "--", "sh", "-ec", `export PGPASSWORD=$(cat password) PGUSER=postgres
		psql -h db -qc "create table t as select 'stored in postgres' as text"
		psql -h localhost -Atc "select text from t"
		redis-cli -h cache set key "stored in redis"; redis-cli get key; echo "saved $(redis-cli save)"
		redis-cli -h db -p 6379 ping || echo "no other port"`).
		OK().Says("stored in postgres", "stored in redis", "saved OK", "no other port")
	u.AwaitNoContainer()

	printed := []string{"database system is ready to accept connections", "Ready to accept connections"}
	u.Run("logs").OK().Says("db ready", "port 6379 is not among the ports of the service db").Omits(printed...)
	u.Run("logs", "--kind", "service").OK().Says(printed...)
	u.Run("logs", "--kind", "service", "--json").OK().Says(`"name":"cache","state":"exit"`).Omits(`"kind":"tool"`)
	u.Run("inspect", "--json").OK().Says("POSTGRES_PASSWORD").Omits(password)
}

func TestAServiceHasTheGuardsAndNothingOfTheSession(t *testing.T) {
	machine.NeedLimits(t)
	t.Parallel()
	u := harness.New(t)
	u.Write("note", "workspace-canary")
	script := `printf "a line in "; sleep 0.1; echo two pieces; sleep 0.1
		grep CapEff /proc/self/status; echo "user $(id -un), links $(ls /sys/class/net)"
		cat /sys/fs/cgroup/pids/pids.max /sys/fs/cgroup/pids.max; touch /new; cat ` + u.Path("note") + `; env
		touch /work/file && echo "wrote scratch"; dd if=/dev/zero of=/work/big bs=1M count=3
		mkdir /tmp/site; echo page >/tmp/site/index.html; httpd -f -p 80 -h /tmp/site`
	u.Profile("served", fmt.Sprintf("limits: {pids: 123, disk: 2m}\nservices:\n  web: {image: %q, ports: [80], scratch: [/work], command: [sh, -c, %q]}",
		harness.Busybox(t), script))
	u.Run("exec", "--profile", "served", "-e", "OWN=variable-canary", "--", "curl", "-fsS", "http://web/").OK().Says("page")
	u.Run("logs", "--kind", "service").OK().Omits("canary").
		Says("a line in two pieces\n", "0000000000000000", "user sandbox, links lo", "123\n", "Read-only file system", "wrote scratch", "No space left")
}

func TestAServiceThatNeverComesUpFailsTheStart(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, settings string
		want           []string
	}{
		{"it exits", `command: [sh, -c, "echo last words >&2; exit 3"]`, []string{"exited with status 3 before port 5432 answered", "last words"}},
		{"it is silent", `command: [sleep, "600"], start_timeout: 200ms`, []string{"did not answer on port 5432 within 200ms", "it printed nothing"}},
		{"it has no command", "env: {}", []string{"has no entrypoint and no command"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := userWith(t, fmt.Sprintf("db: {image: %q, ports: [5432], %s}", harness.Busybox(t), c.settings))
			result := u.Run("exec", "--", "echo", "command", "ran").Says(c.want...).Omits("command ran")
			if result.Code == 0 {
				t.Errorf("the start did not fail: %s", result)
			}
			u.AwaitNoContainer()
		})
	}
}

func TestTheModelHearsOfAServiceAndOfItsEnd(t *testing.T) {
	t.Parallel()
	u := userWith(t, fmt.Sprintf("cache: {image: %q, ports: [6379]}", redisImage(t)))
	// The second command ends when the test has seen the warning.
	model := u.Model(fakemodel.Shell("redis-cli shutdown nosave; until [ -e /signal/go ]; do sleep 0.05; done"), fakemodel.Say("done"))
	signal := filepath.Join(u.Root, "signal")
	must.Succeed(t, os.Mkdir(signal, 0o755))
	p := u.Start(u.Command("run", "--yes", "--mount", signal+":/signal", "work"))
	const warning = "the service cache exited with status 0"
	wait.Until(t, "the end is on record", func() bool { return strings.Contains(u.Run("logs").Stdout, warning) })
	u.Write(filepath.Join(signal, "go"), "")
	p.Wait().OK().Says(warning)
	if told := string(model.Requests()[1].Body); !strings.Contains(told, warning) || !strings.Contains(told, "The service cache") {
		t.Errorf("the model was told: %s", told)
	}
}

func TestAProjectsServicesRunOnlyOnceItIsTrusted(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	image := redisImage(t)
	u.Write(".sandbox/settings.json", `{"profile": "./dev.yaml"}`)
	u.Write(".sandbox/dev.yaml", fmt.Sprintf("services:\n  cache: {image: %q, ports: [6379], env: {MODE: test}}\n", image))
	u.Run("exec", "--", "redis-cli", "ping").Exits(1).Says("Connection refused")
	u.Run("trust").OK().Says("services: adds cache (image "+image+"; ports 6379; variables MODE) (looser)", `MODE="test" for the service cache`)
	u.Run("exec", "--", "redis-cli", "ping").OK().Says("PONG")
	u.Run("exec", "--forward", "6379", "--", "true").Exits(2).Says("the service cache has that port")

	// What `profile show` prints is a profile with the same services.
	shown := u.Run("profile", "show").OK().Says("  cache:\n", "ports: [6379]", `MODE: "test"`).Stdout
	u.Profile("copy", shown)
	_, section, _ := strings.Cut(shown, "services:")
	u.Run("profile", "show", "copy").OK().Says(section)
}

func TestTheModelsKeyStaysOutOfAService(t *testing.T) {
	t.Parallel()
	const key = "canary-key-0123456789"
	u := userWith(t, "db: {image: localhost/none, ports: [1], env: {TOKEN: "+key+"}}")
	u.Run("exec", "--", "true").Says("no such image")
	u.Setenv("GEMINI_API_KEY=" + key)
	u.Run("exec", "--", "true").Exits(2).Says("TOKEN").Omits(key, "no such image")
}

// The order in which a session and its service learn of a stop varies, so this tries several.
func TestStoppingASessionIsNoFailureOfItsService(t *testing.T) {
	t.Parallel()
	image := redisImage(t)
	for range 4 {
		u := userWith(t, fmt.Sprintf("cache: {image: %q, ports: [6379]}", image))
		u.Model(fakemodel.Shell("echo up-$((1+1)); sleep 600"))
		task := u.Start(u.Command("run", "--yes", "work"))
		u.AwaitPrinted("up-2")
		u.Run("stop").OK()
		task.Wait().Exits(130).Omits("is not started again")
	}
}
