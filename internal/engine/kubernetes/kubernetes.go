// Package kubernetes runs containers as pods, on the host. It trusts the user's kubeconfig and the cluster's API. It does
// not believe that a NetworkPolicy is enforced, and bounds whatever it reads from a pod.
//
// Of client-go it takes the kubeconfig, the credentials and the WebSocket. The few fields of the API that it needs are
// spelled out here, since the generated types would take longer to compile than all the rest.
package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// defaultStartTimeout leaves time to add a node and to pull an image.
const defaultStartTimeout = 5 * time.Minute

// Engine is a connection to one namespace of a cluster.
type Engine struct {
	cluster engine.Cluster
	config  *rest.Config
	client  *http.Client
	server  *url.URL
	info    engine.Info
	// removing counts the pods whose removal nobody else waits for.
	removing sync.WaitGroup
}

// Open connects with the user's kubeconfig, or with the service account of the pod that we run in.
func Open(ctx context.Context, cluster engine.Cluster) (*Engine, error) {
	e := &Engine{cluster: cluster}
	e.cluster.StartTimeout = cmp.Or(cluster.StartTimeout, defaultStartTimeout)
	if err := e.configure(); err != nil {
		return nil, fault.Default(fault.Startup, err)
	}
	var version struct{ GitVersion, Platform string }
	if err := e.call(ctx, http.MethodGet, "/version", nil, nil, &version); err != nil {
		return nil, err
	}
	// Our Role may not list the nodes, so assume that they have the control plane's architecture.
	e.cluster.Arch = cmp.Or(cluster.Arch, path.Base(version.Platform))
	e.info = engine.Info{
		Name: engine.Kubernetes, Version: version.GitVersion, Endpoint: e.server.JoinPath("namespaces", e.cluster.Namespace).Redacted(),
		Arch: e.cluster.Arch, Remote: true, UID: engine.RemoteUser.UID, GID: engine.RemoteUser.GID,
	}
	return e, nil
}

// Info implements engine.Engine.
func (e *Engine) Info() engine.Info { return e.info }

// podsPath is that of the namespace's pods, or of something beneath them.
func (e *Engine) podsPath(more ...string) string {
	return path.Join("/api/v1/namespaces", e.cluster.Namespace, "pods", path.Join(more...))
}

// Containers implements engine.Engine.
func (e *Engine) Containers(ctx context.Context) ([]engine.Record, error) {
	pods, err := e.pods(ctx, engine.SessionLabel)
	if err != nil {
		return nil, fmt.Errorf("list the pods: %w", err)
	}
	var records []engine.Record
	for _, p := range pods {
		if !p.Metadata.Deleted.IsZero() {
			continue // It has been removed already.
		}
		records = append(records, p.Metadata.record())
	}
	return records, nil
}

// pods lists the pods that a label selector matches.
func (e *Engine) pods(ctx context.Context, selector string) ([]pod, error) {
	var list struct{ Items []pod }
	err := e.call(ctx, http.MethodGet, e.podsPath(), url.Values{"labelSelector": {selector}}, nil, &list)
	return list.Items, err
}

func (m metadata) record() engine.Record { return engine.NewRecord(m.Name, m.Labels, m.Created) }

// Remove implements engine.Engine. The pod counts against the quota until its node has ended it.
func (e *Engine) Remove(ctx context.Context, id string) error { return e.delete(ctx, id, nil) }

func (e *Engine) delete(ctx context.Context, name string, options url.Values) error {
	err := e.call(ctx, http.MethodDelete, e.podsPath(name), options, nil, nil)
	if err != nil && statusOf(err) != http.StatusNotFound {
		return fmt.Errorf("delete the pod %s: %w", name, err)
	}
	return nil
}

// abandon removes a pod in which no command has run, even if ctx has ended, and adds any failure to err. It does not
// wait for the node, which may be stuck in the loader's hook.
func (e *Engine) abandon(ctx context.Context, name string, err error) error {
	cleanup, cancel := engine.Detach(ctx)
	defer cancel()
	return errors.Join(err, e.delete(cleanup, name, url.Values{"gracePeriodSeconds": {"0"}}))
}

// Close implements engine.Engine.
func (e *Engine) Close() error {
	e.removing.Wait()
	e.dropConnections()
	return nil
}
