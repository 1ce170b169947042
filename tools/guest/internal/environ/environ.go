// Package environ builds the variables of the processes in a container. It runs in the guest. They are conveniences:
// a process that ignores the proxy meets the same policy.
package environ

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/wire"
)

// TempDir is writable and private to the session.
const TempDir = "/tmp"

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// List is variables as NAME=VALUE, each name once.
type List []string

// With returns a copy with vars laid over it.
func (l List) With(vars ...string) List {
	merged := slices.Clone(l)
	for _, v := range vars {
		name, _, found := strings.Cut(v, "=")
		if !found || name == "" {
			continue
		}
		if i := merged.index(name); i >= 0 {
			merged[i] = v
		} else {
			merged = append(merged, v)
		}
	}
	return merged
}

func (l List) index(name string) int {
	prefix := name + "="
	return slices.IndexFunc(l, func(v string) bool { return strings.HasPrefix(v, prefix) })
}

// Get returns a variable's value, or nothing.
func (l List) Get(name string) string {
	if i := l.index(name); i >= 0 {
		return l[i][len(name)+1:]
	}
	return ""
}

// LookPath finds a program as a shell in dir would, or returns nothing.
func (l List) LookPath(name, dir string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, folder := range filepath.SplitList(l.Get("PATH")) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

// Sets is a session's variables, for a process that a person attends at a terminal and for any other.
type Sets struct{ Attended, Unattended List }

// Build lays ours over the image's variables, and the user's over both. bundle is what WriteBundle gave, or empty.
// direct names the hosts, beside loopback, that are reached without the proxy.
func Build(image, user, direct []string, proxyURL, bundle string) Sets {
	base := List{}.With(image...).With("HOME="+wire.HomePath, "TMPDIR="+TempDir, "NODE_USE_ENV_PROXY=1")
	if base.Get("PATH") == "" {
		base = base.With("PATH=" + defaultPath)
	}
	base = base.withHomeInstalls()
	// With a new home folder, every npm command would look for a newer npm, and the user would be asked about that host.
	base = base.With("npm_config_update_notifier=false")
	if base.Get("LANG") == "" {
		base = base.With("LANG=C.UTF-8")
	}
	// ALL_PROXY names the HTTP proxy too: a SOCKS address there stops Python's httpx unless an extra is installed.
	base = base.With(each(proxyURL, "HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")...)
	unproxied := append([]string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}, direct...)
	base = base.With(each(strings.Join(unproxied, ","), "NO_PROXY", "no_proxy")...)
	if bundle != "" {
		base = base.With(each(bundle, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT",
			"CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT")...)
	}
	quiet := base.With(each("cat", "PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER")...).With(
		"TERM=dumb", "GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true", "GIT_MERGE_AUTOEDIT=no", "SSH_ASKPASS_REQUIRE=never",
		"GH_PROMPT_DISABLED=1", "DEBIAN_FRONTEND=noninteractive", "PIP_NO_INPUT=1", "COREPACK_ENABLE_DOWNLOAD_PROMPT=0")
	return Sets{
		Attended:   base.With("TERM=xterm-256color").With(user...).withHomePath(),
		Unattended: quiet.With(user...).withHomePath(),
	}
}

// WithNodeAndJava points those two at the bundle too. Build leaves them out, because Node then starts later and Java
// prints a line at each start.
func (s Sets) WithNodeAndJava(user List, bundle string) Sets {
	if bundle == "" {
		return s
	}
	// Of two trust stores Java takes the last, so the user's own wins.
	options := "-Djavax.net.ssl.trustStore=" + bundle + javaStoreSuffix + " " + s.Unattended.Get("JAVA_TOOL_OPTIONS")
	vars := []string{"JAVA_TOOL_OPTIONS=" + strings.TrimSpace(options)}
	if user.index("NODE_EXTRA_CA_CERTS") < 0 {
		vars = append(vars, "NODE_EXTRA_CA_CERTS="+bundle)
	}
	return Sets{Attended: s.Attended.With(vars...), Unattended: s.Unattended.With(vars...)}
}

// each sets all the names to one value.
func each(value string, names ...string) []string {
	vars := make([]string, len(names))
	for i, name := range names {
		vars[i] = name + "=" + value
	}
	return vars
}
