package bench_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/tools"
)

// smallProject is a git repository of one file, under the default profile, on the image that the baselines use too.
func smallProject(b *testing.B) (u *harness.User, image string) {
	u, image = harness.New(b), harness.Busybox(b)
	u.Setenv("SANDBOX_IMAGE=" + image)
	u.Write("README.md", "A small project.\n")
	u.InitRepository()
	return u, image
}

// BenchmarkTask times the whole process for a task of one `true`. The target is 0.8 times `docker run`.
func BenchmarkTask(b *testing.B) {
	u, image := smallProject(b)
	model := u.Model()
	var ours, theirs []time.Duration
	for range 15 {
		model.Append(fakemodel.Shell("true"), fakemodel.Say("done"))
		ours = append(ours, timed(func() { u.Run("run", "--yes", "task").OK() }))
		u.AwaitNoContainer()
		theirs = append(theirs, timed(func() { docker(b, "run", "--rm", "--network", "none", image, "true") }))
	}
	b.ReportMetric(millis(median(ours)), "task-ms")
	b.ReportMetric(millis(median(theirs)), "docker-run-ms")
	b.ReportMetric(float64(median(ours))/float64(median(theirs)), "x-docker-run")
}

// BenchmarkStep times whole steps, from one model request to the next. The targets over 50 steps are 12 read_file steps
// and 6 shell steps for each `docker exec true`. Over 500, each request resends ten times the history.
func BenchmarkStep(b *testing.B) {
	for _, kind := range []struct {
		name string
		call func(i int) tools.Args
	}{
		{"read_file", func(i int) tools.Args { return tools.ReadFile{Path: fmt.Sprint("f", i)} }},
		{"shell", func(i int) tools.Args { return tools.RunShellCommand{Command: fmt.Sprint("true ", i)} }},
	} {
		for _, steps := range []int{50, 500} {
			b.Run(fmt.Sprint(kind.name, "/", steps), func(b *testing.B) {
				u, image := smallProject(b)
				for i := range steps + 1 {
					u.Write(fmt.Sprint("f", i), fmt.Sprintln("file number", i))
				}
				var ours []time.Duration
				for range 5 {
					ours = append(ours, stepTime(u, steps, kind.call))
					u.AwaitNoContainer()
				}
				theirs := execTime(b, image)
				b.ReportMetric(millis(median(ours)), "step-ms")
				b.ReportMetric(millis(theirs), "docker-exec-ms")
				b.ReportMetric(float64(theirs)/float64(median(ours)), "steps/docker-exec")
			})
		}
	}
}

// stepTime is the mean of so many steps. They follow one more, which waits for the container.
func stepTime(u *harness.User, steps int, call func(int) tools.Args) time.Duration {
	var began, ended time.Time
	stamp := func(at *time.Time, step fakemodel.Step) fakemodel.Step {
		return fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
			*at = time.Now()
			return step
		})
	}
	script := []fakemodel.Step{fakemodel.Use(call(0)), stamp(&began, fakemodel.Use(call(1)))}
	for i := 2; i <= steps; i++ {
		script = append(script, fakemodel.Use(call(i)))
	}
	u.Model(append(script, stamp(&ended, fakemodel.Say("done")))...)
	u.Run("run", "--yes", "--max-turns", strconv.Itoa(steps+2), "task").OK()
	return ended.Sub(began) / time.Duration(steps)
}

func execTime(b *testing.B, image string) time.Duration {
	id := docker(b, "run", "--rm", "--detach", "--network", "none", image, "sleep", "600")
	defer docker(b, "kill", id)
	var samples []time.Duration
	for range 15 {
		samples = append(samples, timed(func() { docker(b, "exec", id, "true") }))
	}
	return median(samples)
}

// BenchmarkMemory adds up the peak resident memory of the host and the guest over a task. The target is 80 MiB.
func BenchmarkMemory(b *testing.B) {
	for _, work := range []struct {
		name, command string
		steps         int
	}{
		{"50-steps", "cat README.md", 50},
		{"500-steps", "cat README.md", 500},
		{"100MB-output", "yes 'a line of what a long build prints' | head -c 100000000", 1},
		{"1GB-output", "yes 'a line of what a long build prints' | head -c 1000000000", 1},
	} {
		b.Run(work.name, func(b *testing.B) {
			u, _ := smallProject(b)
			var script []fakemodel.Step
			for i := range work.steps {
				script = append(script, fakemodel.Use(tools.RunShellCommand{Command: fmt.Sprint(work.command, " # ", i)}))
			}
			var host, guest float64
			pid := make(chan int, 1)
			u.Model(append(script, fakemodel.Shell("cat /proc/1/status"),
				fakemodel.Func(func(r fakemodel.Request) fakemodel.Step {
					host = harness.PeakMiB(b, <-pid)
					guest = harness.PeakMiBIn(b, r.Results()[0].Output)
					return fakemodel.Say("done")
				}))...)
			took := timed(func() {
				p := u.Start(u.Command("run", "--yes", "--max-turns", "600", "task"))
				pid <- p.Process.Pid
				p.Wait().OK()
			})
			b.ReportMetric(host, "host-MiB")
			b.ReportMetric(guest, "guest-MiB")
			b.ReportMetric(host+guest, "total-MiB")
			b.ReportMetric(took.Seconds(), "task-s")
		})
	}
}
