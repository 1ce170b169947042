package kubernetes

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sandbox/sandbox/internal/engine"
)

// create has the API admit a pod, and returns it as it was admitted. While the namespace's quota is full it waits: for
// as long as it takes, or only for the start's timeout if the spec is a companion's.
func (e *Engine) create(ctx context.Context, wanted pod, spec engine.Spec) (admitted pod, err error) {
	told := false
	began := time.Now()
	for {
		// The API finishes a request that its client gave up, and the pod would appear after we had removed it.
		err = e.call(context.WithoutCancel(ctx), http.MethodPost, e.podsPath(), nil, wanted, &admitted)
		if err == nil {
			return admitted, nil
		}
		err = fmt.Errorf("create the pod: %w", err)
		full := isQuotaFull(err)
		// Pods that are created together contend for the quota's record, and a new quota has none yet.
		contended := statusOf(err) == http.StatusConflict || strings.Contains(err.Error(), "status unknown for quota")
		overdue := time.Since(began) > e.cluster.StartTimeout
		if !full && !contended {
			return admitted, err
		}
		if overdue && (contended || spec.Companion) {
			return admitted, err
		}
		if full && !told {
			told = true
			spec.Delay(engine.Delay{Quota: true, Text: "waiting for room in the quota of the namespace " + e.cluster.Namespace})
		}
		// The pause is random, so that sessions that wait together do not all try again at once.
		if err := pause(ctx, time.Second/2+rand.N(time.Second)); err != nil {
			return admitted, err
		}
	}
}

// quotaRefusal matches as in "exceeded quota: small, requested: pods=1, used: pods=2, limited: pods=2".
var quotaRefusal = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: \S+, limited: (\S+)`)

// isQuotaFull reports whether a quota refused a pod that it would take if others ended.
func isQuotaFull(err error) bool {
	match := quotaRefusal.FindStringSubmatch(err.Error())
	if match == nil {
		return false
	}
	limits := quantities(match[2])
	for name, requested := range quantities(match[1]) {
		if requested.Cmp(limits[name]) > 0 {
			return false
		}
	}
	return true
}

// quantities reads a list such as "limits.cpu=2,pods=1".
func quantities(list string) map[string]resource.Quantity {
	parsed := map[string]resource.Quantity{}
	for pair := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(pair, "=")
		parsed[name], _ = resource.ParseQuantity(text) // The API has printed it.
	}
	return parsed
}
