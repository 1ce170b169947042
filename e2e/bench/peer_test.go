//go:build peer

package bench_test

import (
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

const peerSteps = 50

// peerSettings turns off all that would call home, and the question about the folder.
const peerSettings = `{
	"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
	"privacy": {"usageStatisticsEnabled": false},
	"telemetry": {"enabled": false},
	"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}
}`

// inImage shows that a side's commands run in a container.
func inImage() peerCall { return peerShell("cat /marker", "inside the image") }

func peerShell(command, want string) peerCall {
	return peerCall{"run_shell_command", "command", command, want}
}

// peerProject is a small repository for both programs, on the same image and engine.
func peerProject(b *testing.B) *harness.User {
	image := os.Getenv("SANDBOX_PEER_IMAGE")
	interfaces, err := net.Interfaces()
	leadsOut := func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }
	if image == "" || err != nil || slices.ContainsFunc(interfaces, leadsOut) {
		b.Fatal("the peer runs only in the namespace of scripts/peer.sh; use `make bench-peer`")
	}
	u := harness.New(b)
	for i := range peerSteps {
		u.Write(fmt.Sprint("f", i), fmt.Sprintln("file number", i))
	}
	u.InitRepository()
	u.Write(filepath.Join(u.Home, ".gemini", "settings.json"), peerSettings)
	// The last two spare the peer the making of a network and of a user.
	u.Setenv("SANDBOX_IMAGE="+image, "GEMINI_API_KEY=not-a-real-key", "GEMINI_SANDBOX=docker", "GEMINI_SANDBOX_IMAGE="+image,
		"SANDBOX_FLAGS=--network host", "SANDBOX_SET_UID_GID=false")
	return u
}

// peerTask has one side carry out the model's calls. It returns the process's time, and when each request arrived.
func peerTask(b *testing.B, u *harness.User, peer bool, model *peerModel) (took time.Duration, arrived []time.Time) {
	const name = "gemini-2.5-flash"
	server := httptest.NewServer(model)
	defer server.Close()
	cmd := u.Command("run", "--yes", "--model", name, "task")
	if peer {
		cmd = u.Command("--yolo", "--model", name, "--prompt", "task")
		cmd.Path = os.Getenv("SANDBOX_PEER")
	}
	cmd.Env = append(cmd.Env, "GOOGLE_GEMINI_BASE_URL="+server.URL)
	took = timed(func() { u.Start(cmd).Wait().OK().Says("done") })
	wait.Until(b, "the containers are gone", func() bool { return docker(b, "ps", "--all", "--quiet") == "" })
	return took, model.check(b)
}

// comparePeer samples the sides in turns, after a task that warms each up, and reports the medians.
func comparePeer(b *testing.B, unit string, rounds int, sample func(u *harness.User, peer bool) float64) {
	u := peerProject(b)
	for _, peer := range []bool{false, true} {
		peerTask(b, u, peer, &peerModel{calls: []peerCall{inImage()}})
	}
	var ours, theirs []float64
	for range rounds {
		ours, theirs = append(ours, sample(u, false)), append(theirs, sample(u, true))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "ours-"+unit)
	b.ReportMetric(median(theirs), "peer-"+unit)
	b.ReportMetric(median(theirs)/median(ours), "peer/ours")
}

// BenchmarkPeerTask times the whole process for a task of one `true`. The target is 20.
func BenchmarkPeerTask(b *testing.B) {
	comparePeer(b, "ms", 5, func(u *harness.User, peer bool) float64 {
		took, _ := peerTask(b, u, peer, &peerModel{calls: []peerCall{peerShell("true", "")}})
		return millis(took)
	})
}

// BenchmarkPeerStep times the mean of 50 steps, from one model request to the next. They follow one more, which waits
// for whatever starts late. The targets are 5 for read_file and 8 for the shell.
func BenchmarkPeerStep(b *testing.B) {
	reads, commands := []peerCall{inImage()}, []peerCall{inImage()}
	for i := range peerSteps {
		reads = append(reads, peerCall{"read_file", "file_path", fmt.Sprint("f", i), fmt.Sprint("file number ", i)})
		commands = append(commands, peerShell(fmt.Sprint("true ", i), ""))
	}
	measure := func(calls []peerCall) func(*testing.B) {
		return func(b *testing.B) {
			comparePeer(b, "ms", 3, func(u *harness.User, peer bool) float64 {
				_, arrived := peerTask(b, u, peer, &peerModel{calls: calls})
				return millis(arrived[peerSteps+1].Sub(arrived[1])) / peerSteps
			})
		}
	}
	b.Run("read_file", measure(reads))
	b.Run("shell", measure(commands))
}

// BenchmarkPeerMemory adds up the peak resident memory of every process that a task of 50 commands has running at its
// end, in and outside the container, the engine's shim included. A page that processes share counts for each.
func BenchmarkPeerMemory(b *testing.B) {
	var calls []peerCall
	for i := range peerSteps {
		calls = append(calls, peerShell(fmt.Sprint("cat f", i), fmt.Sprint("file number ", i)))
	}
	comparePeer(b, "MiB", 1, func(u *harness.User, peer bool) float64 {
		// The script's namespace holds no stranger's process.
		before, _ := filepath.Glob("/proc/[0-9]*/status")
		var total float64
		peerTask(b, u, peer, &peerModel{calls: calls, atEnd: func() {
			now, _ := filepath.Glob("/proc/[0-9]*/status")
			for _, path := range now {
				// A process that has just ended has no peak.
				if status, _ := os.ReadFile(path); !slices.Contains(before, path) && strings.Contains(string(status), "VmHWM") {
					name, _, _ := strings.Cut(string(status), "\n")
					peak := harness.PeakMiBIn(b, string(status))
					b.Logf("%s %.0f MiB", strings.TrimPrefix(name, "Name:\t"), peak)
					total += peak
				}
			}
		}})
		return total
	})
}
