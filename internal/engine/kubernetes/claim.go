package kubernetes

// A session's folders outlast its pod if they are on the volume of a PersistentVolumeClaim. That only saves sending the
// files again, so whatever goes wrong with a claim, the session runs without it.

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
)

// How long a start waits for the sake of a claim.
const (
	// releaseTimeout is for the session's earlier pod to end.
	releaseTimeout = 10 * time.Second
	// bindTimeout is for a pod that the scheduler has found no node for.
	bindTimeout = 15 * time.Second
	// mountTimeout is for the whole start.
	mountTimeout = time.Minute
)

// settingsAnnotation has the size and class that a claim was asked for with. The cluster may rewrite those in its spec.
const settingsAnnotation = "sandbox.volume"

// startWithClaim starts a pod whose folders are on the session's volume, or else one without it.
func (e *Engine) startWithClaim(ctx context.Context, spec engine.Spec) (*running, error) {
	c, volumeErr := e.claimFor(ctx, spec)
	if volumeErr == nil {
		var started *running
		started, volumeErr = e.startPod(ctx, spec, c.Metadata.Name)
		if volumeErr == nil {
			return started, nil
		}
	}
	if ctx.Err() != nil {
		return nil, volumeErr
	}
	// Only if this pod starts is it known that the volume was the cause.
	started, err := e.startPod(ctx, spec, "")
	if err != nil {
		return nil, err
	}
	hint := fmt.Sprintf("`kubectl describe pvc --namespace %s` says more; see `volume_size` and `storage_class` under `kubernetes` in your profile.", e.cluster.Namespace)
	switch {
	case c.Metadata.Name == "":
		_, hint = fault.Describe(volumeErr)
	case c.Status.Phase == "Bound":
		// Its node may be gone. A claim that is not bound stays, since its volume may only be slow to come.
		_ = e.Forget(ctx, c.Metadata.Name) // The next start tries again.
		hint = "The next start gets a new one."
	}
	started.warnings = []string{fmt.Sprintf("the session's volume cannot be used, so all files are sent: %s. %s", strings.TrimSuffix(volumeErr.Error(), "."), hint)}
	return started, nil
}

// claimFor returns the session's claim. It replaces one that has other settings, or that a pod still holds.
func (e *Engine) claimFor(ctx context.Context, spec engine.Spec) (claim, error) {
	wanted := e.planClaim(spec)
	ofSession := labels.Set(spec.Labels).String()
	existing, err := e.claims(ctx, ofSession)
	if err != nil {
		return claim{}, err
	}
	for _, c := range existing {
		fits := c.Metadata.Annotations[settingsAnnotation] == wanted.Metadata.Annotations[settingsAnnotation]
		if fits && e.awaitRelease(ctx, c.Metadata.Name, ofSession) == nil {
			return c, nil
		}
		if err := e.Forget(ctx, c.Metadata.Name); err != nil {
			return claim{}, err
		}
	}
	err = e.call(ctx, http.MethodPost, e.claimsPath(), nil, wanted, nil)
	if err != nil && strings.Contains(err.Error(), "exceeded quota") {
		err = fault.New(fault.Startup, err, "`sandbox prune` removes the volumes of your ended sessions. Or lower `volume_size`.")
	}
	if err != nil {
		return claim{}, fmt.Errorf("create its claim: %w", err)
	}
	return wanted, nil
}

// planClaim gives each claim a new name, since one that has been deleted keeps its own until no pod has it.
func (e *Engine) planClaim(spec engine.Spec) claim {
	size := strconv.FormatInt(e.cluster.VolumeSize, 10)
	c := claim{APIVersion: "v1", Kind: "PersistentVolumeClaim", Metadata: metadata{
		Name: newName(spec), Labels: spec.Labels,
		Annotations: map[string]string{settingsAnnotation: strings.TrimSpace(size + " " + e.cluster.StorageClass)},
	}}
	c.Spec.AccessModes = []string{"ReadWriteOnce"}
	c.Spec.StorageClassName = e.cluster.StorageClass
	c.Spec.Resources.Requests.Storage = size
	return c
}

// awaitRelease returns nil once no pod can write a claim's volume. A cluster lets two pods of one node share it, and the
// processes of the earlier one would change the files of the next.
func (e *Engine) awaitRelease(ctx context.Context, name, selector string) error {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	began := time.Now()
	for {
		pods, err := e.pods(ctx, selector)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(pods, func(p pod) bool { return p.canWrite(name) }) {
			return nil
		}
		if err := backOff(ctx, began); err != nil {
			return err
		}
	}
}

// canWrite reports whether a pod has a claim, and its node has not said that its commands have ended.
func (p pod) canWrite(claimName string) bool {
	hasClaim := slices.ContainsFunc(p.Spec.Volumes, func(v volume) bool { return v.Claim.ClaimName == claimName })
	return hasClaim && p.Status.Phase != "Failed" && p.container(sandboxName).State.Terminated == nil
}

func (e *Engine) claimsPath(more ...string) string {
	return path.Join("/api/v1/namespaces", e.cluster.Namespace, "persistentvolumeclaims", path.Join(more...))
}

// claims lists the claims that a label selector matches, but for those that are being deleted.
func (e *Engine) claims(ctx context.Context, selector string) ([]claim, error) {
	var list struct{ Items []claim }
	if err := e.call(ctx, http.MethodGet, e.claimsPath(), url.Values{"labelSelector": {selector}}, nil, &list); err != nil {
		return nil, fmt.Errorf("list the claims: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(c claim) bool { return !c.Metadata.Deleted.IsZero() }), nil
}

// Kept implements engine.Keeper.
func (e *Engine) Kept(ctx context.Context) ([]engine.Record, error) {
	claims, err := e.claims(ctx, engine.SessionLabel)
	if statusOf(err) == http.StatusForbidden {
		return nil, nil // No claim is made without the right to list them.
	}
	var records []engine.Record
	for _, c := range claims {
		records = append(records, c.Metadata.record())
	}
	return records, err
}

// Forget implements engine.Keeper. The cluster removes the volume once no pod has it.
func (e *Engine) Forget(ctx context.Context, id string) error {
	err := e.call(ctx, http.MethodDelete, e.claimsPath(id), nil, nil, nil)
	if err != nil && statusOf(err) != http.StatusNotFound {
		return fmt.Errorf("delete the claim %s: %w", id, err)
	}
	return nil
}

var _ engine.Keeper = (*Engine)(nil)
