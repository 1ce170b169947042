package kubernetes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/sandbox/sandbox/internal/fault"
)

const (
	requestTimeout = 30 * time.Second
	// throttledAttempts is how often a request is sent to an API that asks us to slow down.
	throttledAttempts = 10
)

// refusal is an answer of the API that is no success.
type refusal struct {
	Code    int
	Message string
}

func (r *refusal) Error() string { return r.Message }

// statusOf returns the HTTP status behind an error, or zero if the API did not answer.
func statusOf(err error) int {
	var refused *refusal
	if errors.As(err, &refused) {
		return refused.Code
	}
	return 0
}

func (e *Engine) address(path string, query url.Values) string {
	address := e.server.JoinPath(path)
	address.RawQuery = query.Encode()
	return address.String()
}

// call sends a request, with body as JSON unless that is nil, and decodes the answer into result unless that is nil.
func (e *Engine) call(ctx context.Context, method, path string, query url.Values, body, result any) (err error) {
	var encoded []byte
	if body != nil {
		encoded, err = json.Marshal(body)
		if err != nil {
			return err
		}
	}
	for attempt := 1; ; attempt++ {
		err = e.send(ctx, method, e.address(path, query), encoded, result)
		if statusOf(err) != http.StatusTooManyRequests || attempt == throttledAttempts {
			break
		}
		if err := pause(ctx, time.Second); err != nil {
			return err
		}
	}
	if err == nil {
		return nil
	}
	if statusOf(err) == 0 {
		e.dropConnections()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return e.explain(err)
}

func (e *Engine) send(ctx context.Context, method, address string, body []byte, result any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	response, err := e.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // The rest repeats the address.
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		refused := &refusal{Message: response.Status}
		_ = json.Unmarshal(answer, refused) // A proxy's answer has only its status.
		refused.Code = response.StatusCode
		return refused
	case result == nil:
		return nil
	}
	return json.Unmarshal(answer, result)
}

// dropConnections closes the idle connections. If the network has failed, they are dead too.
func (e *Engine) dropConnections() { utilnet.CloseIdleConnectionsFor(e.client.Transport) }

// explain adds the fix to the error of a request.
func (e *Engine) explain(err error) error {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	hint := "The cluster's administrator can tell why it refuses that."
	status := statusOf(err)
	switch {
	case status == 0:
		err = fmt.Errorf("the cluster does not answer at %s: %w", e.server.Redacted(), err)
		hint = "Check the network and the kubeconfig, with `kubectl get pods`."
	case status == http.StatusUnauthorized:
		err = fmt.Errorf("the cluster does not accept your credentials: %w", err)
		hint = "Log in to it again, so that `kubectl get pods` works."
	case status == http.StatusForbidden && says(" cannot "):
		hint = fmt.Sprintf("You need the Role of deploy/kubernetes.yaml in the namespace %s. Or name another `namespace` under `kubernetes` in your profile.",
			e.cluster.Namespace)
	case says("RuntimeClass"):
		hint = "Give `runtime_class` under `kubernetes` in your profile a name from `kubectl get runtimeclass`."
	case says("quota") || says("usage per") || says("limit to request ratio"):
		hint = fmt.Sprintf("Fit the profile's `limits` to what `kubectl describe quota,limitrange --namespace %s` shows.", e.cluster.Namespace)
	}
	return fault.New(fault.Startup, err, hint)
}

// pause waits for d, or returns the reason why ctx ended first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// backOff pauses between two looks at something that has been awaited since began. It adds about a fifth to the wait at most.
func backOff(ctx context.Context, began time.Time) error {
	const shortest, longest = 50 * time.Millisecond, 3 * time.Second
	return pause(ctx, min(max(time.Since(began)/5, shortest), longest))
}
