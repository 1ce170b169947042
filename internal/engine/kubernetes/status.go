package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// startWatch follows a pod while it starts.
type startWatch struct {
	engine *Engine
	name   string
	// timeout bounds the start, and nodeTimeout the time for which the scheduler may find no node.
	timeout, nodeTimeout time.Duration
	// scheduled closes when the pod has a node.
	scheduled chan struct{}
	// lastAttempt is why the loader could not be reached.
	lastAttempt atomic.Pointer[error]
	stop        func()
}

// watchStart returns a context that ends, with the reason as its cause, when the pod cannot start or has taken too long.
func (e *Engine) watchStart(ctx context.Context, p plan, spec engine.Spec) (context.Context, *startWatch) {
	ctx, cancel := context.WithCancelCause(ctx)
	var following sync.WaitGroup
	w := &startWatch{engine: e, name: p.pod.Metadata.Name, scheduled: make(chan struct{})}
	w.timeout, w.nodeTimeout = e.cluster.StartTimeout, e.cluster.StartTimeout
	if p.hasClaim {
		// A pod without the claim comes next, and gets the whole time.
		w.timeout, w.nodeTimeout = min(w.timeout, mountTimeout), min(w.timeout, bindTimeout)
	}
	w.stop = func() {
		cancel(nil)
		following.Wait()
	}
	following.Go(func() { cancel(w.follow(ctx, spec)) })
	return ctx, w
}

// follow polls the pod until it has failed or is overdue, or until ctx ends, and returns the reason.
func (w *startWatch) follow(ctx context.Context, spec engine.Spec) error {
	// slow is when the user is told that the start goes on.
	const slow = 10 * time.Second
	var hasNode, told bool
	began := time.Now()
	for {
		p, err := w.engine.pod(ctx, w.name)
		if statusOf(err) == http.StatusNotFound {
			return startFailure(deleted)
		}
		if err != nil {
			return fmt.Errorf("follow the pod's start: %w", err)
		}
		if err := p.failure(); err != nil {
			return err
		}
		if p.Spec.NodeName != "" && !hasNode {
			hasNode = true
			close(w.scheduled)
		}
		timeout := w.timeout
		if p.unschedulable() != "" {
			timeout = w.nodeTimeout
		}
		if time.Since(began) > timeout {
			return w.overdue(p, timeout)
		}
		if time.Since(began) > slow && !told {
			told = true
			spec.Delay(engine.Delay{Text: "waiting for the pod " + w.name + ": " + p.progress()})
		}
		if hasNode {
			// From here the status can only tell of a failure, so poll less often.
			_ = pause(ctx, time.Second) // The next pause returns the error.
		}
		if err := backOff(ctx, began); err != nil {
			return err
		}
	}
}

func (w *startWatch) overdue(p pod, timeout time.Duration) error {
	cluster := w.engine.cluster
	const longer = "give it a longer `start_timeout` under `kubernetes` in your profile."
	if p.Spec.NodeName == "" {
		return fault.New(fault.Startup, fmt.Errorf("the pod was not scheduled within %s: %s", timeout, p.progress()),
			fmt.Sprintf("It needs a node with room, of the `arch` %s and of its `runtime_class`. Add one, or %s", cluster.Arch, longer))
	}
	text := p.progress()
	if last := w.lastAttempt.Load(); last != nil {
		text += fmt.Sprintf(" (%v)", *last)
	}
	return fault.New(fault.Startup, fmt.Errorf("the pod did not start within %s: %s", timeout, text),
		fmt.Sprintf("`kubectl get events --namespace %s` says why. If the image is large, %s", cluster.Namespace, longer))
}

func (e *Engine) pod(ctx context.Context, name string) (p pod, err error) {
	err = e.call(ctx, http.MethodGet, e.podsPath(name), nil, nil, &p)
	return p, err
}

// progress says what a pod that has not failed is waiting for.
func (p pod) progress() string {
	if p.Spec.NodeName != "" {
		return "its node is pulling the image or creating the containers"
	}
	return cmp.Or(p.unschedulable(), "no scheduler has taken it")
}

// unschedulable says why the scheduler has found no node, or nothing if it has one or is still looking.
func (p pod) unschedulable() string {
	for _, c := range p.Status.Conditions {
		if c.Type == "PodScheduled" && c.Status == "False" {
			return c.Message
		}
	}
	return ""
}

// deleted is all that is known of a pod that has gone.
const deleted = "its pod was evicted or deleted"

// eviction says how the cluster has ended a pod, or nothing if it has not.
func (p pod) eviction() string {
	if p.Status.Phase == "Failed" && p.Status.Reason != "" {
		return fmt.Sprintf("its pod was evicted by its node: %s: %s", p.Status.Reason, strings.TrimSpace(p.Status.Message))
	}
	for _, c := range p.Status.Conditions {
		if c.Type == "DisruptionTarget" && c.Status == "True" {
			return "its pod was evicted: " + c.Message
		}
	}
	if !p.Metadata.Deleted.IsZero() {
		return deleted
	}
	return ""
}

func startFailure(why string) error {
	return fault.New(fault.Startup, errors.New("the container did not start: "+why), "Try again; `kubectl get events` says more.")
}

// failure says why a pod will not start, or is nil.
func (p pod) failure() error {
	if why := p.eviction(); why != "" {
		return startFailure(why)
	}
	for _, name := range []string{loaderName, sandboxName} {
		c := p.container(name)
		if waiting := c.State.Waiting; waiting != nil {
			if err := waitingFailure(c.Image, *waiting); err != nil {
				return err
			}
		}
		ended := c.State.Terminated
		switch {
		case ended == nil || ended.ExitCode == 0:
		case name == loaderName:
			return fault.New(fault.Startup, fmt.Errorf("the pod's loader, of the image %s, ended with status %d: %s", c.Image, ended.ExitCode, ended.Message), loaderHint)
		case ended.Reason == "StartError": // Of any later end, the loader tells more.
			return startFailure(ended.Message)
		}
	}
	return nil
}

func waitingFailure(image string, state containerState) error {
	switch state.Reason {
	case "ErrImageNeverPull":
		return fault.New(fault.Startup, fmt.Errorf("the cluster's node has %w: %s", engine.ErrNoImage, image), imageHint)
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName":
		// A node that starts many pods at once delays some pulls, and tries them again by itself.
		if strings.Contains(state.Message, "QPS exceeded") {
			return nil
		}
		return fault.New(fault.Startup, fmt.Errorf("the cluster cannot pull the image %s: %s", image, state.Message),
			"Check its name, and that the nodes reach its registry. A private one needs imagePullSecrets on the namespace's default service account.")
	case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
		return startFailure(state.Message)
	}
	return nil
}

// container returns the status of one, which is empty until the node has reported.
func (p pod) container(name string) containerStatus {
	for _, c := range p.Status.ContainerStatuses {
		if c.Name == name {
			return c
		}
	}
	return containerStatus{}
}
