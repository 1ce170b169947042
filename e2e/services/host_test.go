package services

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

// freePort returns a port below the range that the kernel hands out, so that nobody takes it before the server does.
func freePort(t *testing.T, from int) string {
	for port := from + os.Getpid()%1000; port < from+2000; port++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			must.Succeed(t, listener.Close())
			return fmt.Sprint(port)
		}
	}
	t.Fatal("no port is free")
	return ""
}

// serve runs a server until the test ends, and waits until the probe succeeds.
func serve(t *testing.T, server *exec.Cmd, probe ...string) {
	must.Succeed(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGINT)
		_ = server.Wait()
	})
	wait.Until(t, "the server answers", func() bool { return exec.Command(probe[0], probe[1:]...).Run() == nil })
}

// checkGrants runs a client, whose script takes the host as $1, with no grant, with one, and with a forwarded port.
func checkGrants(t *testing.T, port, script, answer string) {
	u := harness.New(t)
	const host = "host.sandbox.internal"
	run := func(host string, flags ...string) harness.Result {
		return u.Run(append(append([]string{"exec", "--new"}, flags...), "--", "sh", "-c", script, "sh", host)...)
	}
	run(host).Omits(answer).Says("--allow-host " + host + ":" + port)
	u.Run("logs", "--kind", "network").OK().Says("refused " + host + ":" + port)
	run(host, "--allow-host", host+":"+port).OK().Says(answer)
	run("localhost", "--allow-host", host+":"+port).Omits(answer)
	run("localhost", "--forward", port).OK().Says(answer)
	u.Run("logs", "--kind", "network").OK().Says("allowed " + host + ":" + port)
}

func TestPsqlReachesAServerOfTheHost(t *testing.T) {
	t.Parallel()
	bin, port := postgresFolder(t)+"/bin/", freePort(t, 21000)
	data, err := os.MkdirTemp("/tmp", "sandbox-postgres-")
	must.Succeed(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(data) })
	var account *syscall.Credential
	if os.Getuid() == 0 {
		// PostgreSQL does not run as root.
		const nobody = 65534
		account = &syscall.Credential{Uid: nobody, Gid: nobody}
		must.Succeed(t, os.Chown(data, nobody, nobody))
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(bin+name, append(args, "-D", data)...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = data, []string{}, &syscall.SysProcAttr{Credential: account}
		return cmd
	}
	if out, err := command("initdb", "--no-sync", "--username", "postgres", "--auth", "trust").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v: %s", err, out)
	}
	serve(t, command("postgres", "-h", "127.0.0.1", "-p", port, "-k", data, "-F"), bin+"pg_isready", "-h", "127.0.0.1", "-p", port)
	checkGrants(t, port, `psql -h $1 -p `+port+` -U postgres -Atc "select 'answer ' || 6 * 7"`, "answer 42")
}

func TestRedisCLIReachesAServerOfTheHost(t *testing.T) {
	machine.NeedFile(t, redisProgram, "Redis")
	t.Parallel()
	port := freePort(t, 24000)
	server := &exec.Cmd{Path: redisProgram, Args: []string{"redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""}, Dir: t.TempDir()}
	serve(t, server, "redis-cli", "-p", port, "ping")
	checkGrants(t, port, "redis-cli -h $1 -p "+port+" ping", "PONG")
}
