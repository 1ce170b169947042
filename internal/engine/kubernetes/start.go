package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/wire"
)

const loaderHint = "To take the guest in, an image needs sh, head, chmod and sleep. For one without them, name another as `loader_image` " +
	"under `kubernetes` in your profile, such as busybox."

// Start implements engine.Engine. No file of the spec leaves before the pod is seen to have no network.
func (e *Engine) Start(ctx context.Context, spec engine.Spec) (engine.Container, error) {
	if spec.Runtime != "" && e.cluster.RuntimeClass == "" {
		return nil, fault.New(fault.Startup, fmt.Errorf("the profile asks for the runtime %s, which a cluster knows only by a runtime class", spec.Runtime),
			"Add `runtime_class` under `kubernetes`; `kubectl get runtimeclass` lists them.")
	}
	var started *running
	var err error
	if spec.Shipment.Keep && e.cluster.VolumeSize > 0 {
		started, err = e.startWithClaim(ctx, spec)
	} else {
		started, err = e.startPod(ctx, spec, "")
	}
	if err != nil {
		return nil, err
	}
	return started, nil
}

func (e *Engine) startPod(ctx context.Context, spec engine.Spec, claimName string) (*running, error) {
	p := e.planSandbox(spec, claimName)
	s, err := e.launch(ctx, spec, p, wire.RoleLoad, func(s *stream, admitted pod) error {
		// The wait for room may have been long, and the cluster may have added labels.
		if err := e.checkFence(ctx, admitted); err != nil {
			return err
		}
		return p.load(s)
	})
	if err != nil {
		return nil, err
	}
	return &running{stream: s, engine: e, spec: spec, name: p.pod.Metadata.Name, hasClaim: p.hasClaim}, nil
}

func (e *Engine) checkFence(ctx context.Context, p pod) error {
	policies, err := e.networkPolicies(ctx)
	if err != nil {
		return err
	}
	return checkPolicies(policies, e.cluster.Namespace, p.Metadata.Labels)
}

// launch creates a pod, runs the guest's program in its loader in a role, and then calls greet. On an error the pod is removed.
func (e *Engine) launch(ctx context.Context, spec engine.Spec, p plan, role string, greet func(*stream, pod) error) (*stream, error) {
	program, err := os.Open(p.guest)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	stat, err := program.Stat()
	if err != nil {
		return nil, err
	}
	if role == wire.RoleLoad {
		if err := e.checkFence(ctx, p.pod); err != nil {
			return nil, err
		}
	}
	name := p.pod.Metadata.Name
	admitted, err := e.create(ctx, p.pod, spec)
	if err != nil {
		return nil, err // If only the answer was lost, the loader ends by itself and the pod is reaped.
	}
	starting, watch := e.watchStart(ctx, p, spec)
	defer watch.stop()
	s, err := e.reachLoader(starting, watch, stat.Size(), role)
	if err != nil {
		return nil, e.abandon(ctx, name, err)
	}
	// If the start fails or times out meanwhile, closing the stream ends the read or the write that is under way.
	unblock := context.AfterFunc(starting, s.close)
	err = s.upload(program)
	if err == nil {
		err = greet(s, admitted)
	}
	if !unblock() {
		err = context.Cause(starting)
	}
	if err != nil {
		s.close()
		return nil, e.abandon(ctx, name, err)
	}
	return s, nil
}

// reachLoader returns a stream on which the loader waits for a program of that size. It has to keep trying, since a
// node reports nothing of a pod while a hook runs.
func (e *Engine) reachLoader(ctx context.Context, watch *startWatch, size int64, role string) (*stream, error) {
	script := fmt.Sprintf("echo %s && head -c %d >%s && chmod 555 %[3]s && exec %[3]s %s", wire.SaidReady, size, wire.LoaderGuest, role)
	select {
	case <-watch.scheduled:
	case <-ctx.Done():
	}
	began := time.Now()
	for backOff(ctx, began) == nil {
		s, err := e.exec(ctx, watch.name, "sh", "-c", script)
		status := statusOf(err)
		if status == http.StatusUnauthorized || status == http.StatusForbidden {
			return nil, fmt.Errorf("reach the pod: %w", err)
		}
		if err == nil {
			unblock := context.AfterFunc(ctx, s.close)
			err = s.exchange(nil, wire.SaidReady)
			if unblock() && err == nil {
				return s, nil
			}
			s.close()
		}
		if err != nil {
			watch.lastAttempt.Store(&err)
		}
	}
	return nil, context.Cause(ctx)
}

// load is the host's side of [wire.RoleLoad].
func (p plan) load(s *stream) error {
	layout, layoutErr := json.Marshal(p.layout)
	// An empty list must be [] and not null: a JSON reader knows that null has ended only when another byte follows.
	contents, contentsErr := json.Marshal(append([][]byte{}, p.contents...))
	if err := errors.Join(layoutErr, contentsErr); err != nil {
		return err
	}
	if err := s.exchange(layout, wire.SaidSealed); err != nil {
		return err
	}
	return s.exchange(contents, wire.SaidReady)
}

// upload sends the guest's program, and waits until it runs.
func (s *stream) upload(program io.Reader) error {
	_, err := io.Copy(s, program)
	// Only a failure to read the file is reported here. If the connection failed, exchange has the loader's stderr.
	if errors.As(err, new(*fs.PathError)) {
		return err
	}
	return s.exchange(nil, wire.SaidReady)
}

// exchange sends data, and returns an error unless the loader answers with the line.
func (s *stream) exchange(data []byte, want string) error {
	_, _ = s.Write(data) // If this fails, the read does too, and the loader's stderr tells why.
	line, err := s.readLine()
	stderr := strings.TrimSpace(s.stderr.String())
	switch {
	case err == nil && line == want:
		return nil
	case line == wire.SaidOpen:
		return fault.New(fault.Startup, errors.New("the cluster does not enforce its NetworkPolicy: the pod reached the cluster's API, so no file was sent"),
			"Use a cluster whose network plug-in enforces policies, such as Calico or Cilium. On a managed one, turn that on.")
	case err == nil:
		return fault.New(fault.Startup, fmt.Errorf("the pod's loader answered %q", line), loaderHint)
	case strings.HasPrefix(stderr, "sandbox-guest: "):
		return fmt.Errorf("the pod's loader failed: %s", stderr)
	case stderr != "":
		return fault.New(fault.Startup, fmt.Errorf("the pod's loader failed: %s", stderr), loaderHint)
	}
	return fmt.Errorf("the connection to the pod's loader ended: %w", err)
}
