//go:build linux

package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/plain"
	"github.com/sandbox/sandbox/tools/guest/internal/process"
)

// maxJobs bounds the jobs that is_background may have running, and also the ended ones that are remembered.
const maxJobs = 64

// job is a background command, or what a foreground one left running.
type job struct {
	id         int
	title      string
	process    *process.Process
	transcript *transcript
	stop       chan struct{}
	// ended is closed when outcome is set and the output has been sent.
	ended   chan struct{}
	outcome string
}

func (j *job) running() bool {
	select {
	case <-j.ended:
		return false
	default:
		return true
	}
}

func (j *job) String() string {
	if j.running() {
		return wire.JobRunning(j.id) + j.title
	}
	return fmt.Sprintf("Job %d %s: %s", j.id, j.outcome, j.title)
}

type jobs struct {
	mu   sync.Mutex
	last int
	all  []*job
}

// add gives a job its id, and forgets the oldest of the ended ones beyond maxJobs.
func (js *jobs) add(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.last++
	j.id = js.last
	surplus := len(js.all) - countRunning(js.all) - maxJobs
	js.all = slices.DeleteFunc(js.all, func(old *job) bool {
		if surplus <= 0 || old.running() {
			return false
		}
		old.transcript.take() // closes its files
		surplus--
		return true
	})
	js.all = append(js.all, j)
}

func (js *jobs) list() []*job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return slices.Clone(js.all)
}

// find returns nil if there is no such job.
func (js *jobs) find(id int) *job {
	for _, j := range js.list() {
		if j.id == id {
			return j
		}
	}
	return nil
}

func (js *jobs) running() int { return countRunning(js.list()) }

func countRunning(all []*job) (n int) {
	for _, j := range all {
		if j.running() {
			n++
		}
	}
	return n
}

// adopt makes a job of a process. It returns the job's id, and the output that the command's caller is still owed.
func (s *Shell) adopt(command string, p *process.Process, t *transcript, timeout time.Duration) (int, wire.Frames) {
	const maxTitle = 200
	title := strings.Join(strings.Fields(plain.Head(command, maxTitle)), " ")
	j := &job{title: title, process: p, transcript: t, stop: make(chan struct{}, 1), ended: make(chan struct{})}
	s.jobs.add(j)
	owed := t.handOver(s.events, j.id)
	go func() {
		j.outcome = j.wait(timeout)
		p.Flush()
		if p.Alive() {
			j.outcome += ", apart from a process that detached itself (end that with kill)"
		}
		_ = s.events.Send(t.handOver(s.events, j.id)) // fails only when the guest is about to exit
		p.Release()
		close(j.ended)
	}()
	return j.id, owed
}

// wait returns how the job ended.
func (j *job) wait(timeout time.Duration) string {
	p, expired := j.process, after(timeout)
	exited, drained := p.Exited(), p.Drained()
	// Each channel is set to nil once it has closed, so that it wakes the loop only once.
	for exited != nil || p.Alive() {
		select {
		case <-j.stop:
			p.Stop(stopGrace)
			return "was stopped"
		case <-expired:
			p.Stop(stopGrace)
			return fmt.Sprintf("timed out after %s", timeout)
		case <-exited:
			exited = nil
		case <-drained:
			drained = nil
		case <-time.After(200 * time.Millisecond): // nothing announces the end of a group's last member
		}
	}
	return fmt.Sprintf("ended with exit code %d", p.Status())
}

func (j *job) end() {
	select {
	case j.stop <- struct{}{}:
	default:
	}
	<-j.ended
}

// ListJobs carries out list_jobs.
func (s *Shell) ListJobs() tools.Result {
	var lines []string
	for _, j := range s.jobs.list() {
		lines = append(lines, j.String())
	}
	if lines == nil {
		return tools.Result{Output: "There are no jobs."}
	}
	return tools.Result{Output: strings.Join(lines, "\n")}
}

// AwaitJob returns when a job has ended, after so long, or when ctx ends.
func (s *Shell) AwaitJob(ctx context.Context, id int, longest time.Duration) {
	j := s.jobs.find(id)
	if j == nil {
		return
	}
	select {
	case <-j.ended:
	case <-time.After(longest):
	case <-ctx.Done():
	}
}

// ReadJob returns a job's state, and its output since the last read.
func (s *Shell) ReadJob(id int) tools.Result {
	j := s.jobs.find(id)
	if j == nil {
		return noSuchJob(id)
	}
	return s.report(j)
}

// StopJob ends a job, and then is ReadJob.
func (s *Shell) StopJob(id int) tools.Result {
	j := s.jobs.find(id)
	if j == nil {
		return noSuchJob(id)
	}
	j.end()
	return s.report(j)
}

func noSuchJob(id int) tools.Result {
	return tools.Result{Error: fmt.Sprintf("There is no job %d. Use list_jobs to see which there are.", id)}
}

func (s *Shell) report(j *job) tools.Result {
	// The state comes first, so that a job said to have ended has no output still to come.
	lines := []string{j.String()}
	output := cmp.Or(j.transcript.take(), wire.NoNewOutput)
	lines = append(lines, s.monitor.Notes(0)...)
	return tools.Result{Output: output + strings.Join(lines, "\n")}
}

// EndJobs ends every job, and returns when their output has been sent.
func (s *Shell) EndJobs() {
	for _, j := range s.jobs.list() {
		j.end()
	}
}
