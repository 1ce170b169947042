package bench_test

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/registry"
)

var (
	npmPackages = flag.Int("npm-packages", 500, "how many packages BenchmarkNPMCI installs")
	npmRounds   = flag.Int("npm-rounds", 5, "how often it installs them on each side")
)

// BenchmarkNPMCI sets `npm ci` under @downloads, where the gateway terminates TLS, against the same on the host. Each
// round has an empty cache and times the command alone. Rounds alternate, and medians are compared.
func BenchmarkNPMCI(b *testing.B) {
	u := harness.New(b)
	var names []string
	for i := range *npmPackages {
		names = append(names, fmt.Sprint("package-", i))
	}
	u.Setenv("npm_config_registry=" + u.ServeTLS(registry.NPM(b, names...)).LocalURL)

	onHost := func(script string) string { return u.OnHost(`export npm_config_cafile="$SSL_CERT_FILE"; ` + script) }
	u.Write("package.json", "{}")
	u.Write("npmrc", "fetch-retries=0\naudit=false\nfund=false\nupdate-notifier=false\nloglevel=error\n")
	u.Write(".gitignore", "node_modules\n.cache\n")
	onHost("npm install --userconfig npmrc --package-lock-only " + strings.Join(names, " "))
	// The server has another name in the container, so the lock file must not hold this one.
	u.Write("package-lock.json", strings.ReplaceAll(u.Read("package-lock.json"), "localhost", "REGISTRY"))

	script := func(host string) string {
		return `test -n "$npm_config_registry"; mkdir run; cp package.json run; cp npmrc run/.npmrc; sed s/REGISTRY/` + host + `/ package-lock.json >run/package-lock.json
			cd run; began=$(date +%s%N); npm ci --cache .cache >/dev/null; echo $(($(date +%s%N) - began))
			test $(ls node_modules | wc -l) = ` + strconv.Itoa(*npmPackages) + `; cd ..; rm -r run`
	}
	took := func(out string) time.Duration {
		d, err := time.ParseDuration(strings.TrimSpace(out) + "ns")
		must.Succeed(b, err)
		return d
	}
	args := slices.Concat([]string{"exec", "--new", "--allow-host", "@downloads"}, harness.MountFlags(harness.Installation(b, "node")),
		[]string{"--", "sh", "-ec", script("host.sandbox.internal")})
	var host, ours []time.Duration
	for range *npmRounds {
		u.AwaitNoContainer()
		host = append(host, took(onHost(script("localhost"))))
		ours = append(ours, took(u.Run(args...).OK().Stdout))
	}
	b.ReportMetric(millis(median(host)), "host-ms")
	b.ReportMetric(millis(median(ours)), "sandbox-ms")
	b.ReportMetric(millis(median(ours))/millis(median(host)), "sandbox/host")
}
