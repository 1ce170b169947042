package packages

import (
	"cmp"
	"path/filepath"
	"strings"
)

// findGo passes Go's settings on only if GOPROXY names a mirror that can be used.
func (f *finder) findGo() {
	file := readAssignments(cmp.Or(f.getenv("GOENV"), filepath.Join(f.nativeConfigHome(), "go", "env")))
	setting := func(name string) string { return cmp.Or(f.getenv(name), file[name]) }
	hostsBefore := len(f.Hosts)
	proxies := f.mirrorGoProxies(setting("GOPROXY"))
	if len(f.Hosts) == hostsBefore {
		return
	}
	f.set("GOPROXY", proxies)
	// A mirror's private modules are in no checksum database.
	for _, name := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		f.set(name, setting(name))
	}
	f.set("GOSUMDB", f.mirrorGoSumDB(setting("GOSUMDB")))
}

// mirrorGoProxies allows the mirrors in GOPROXY, and returns that list for the container. The separators stay as they
// are, since a comma and a bar mean different things.
func (f *finder) mirrorGoProxies(setting string) string {
	var list strings.Builder
	for rest := setting; rest != ""; {
		entry, separator := rest, ""
		if i := strings.IndexFunc(rest, isGoSeparator); i >= 0 {
			entry, separator = rest[:i], rest[i:i+1]
		}
		rest = rest[len(entry)+len(separator):]
		if address := goProxyURL(entry); address != "" {
			entry = f.mirror("Go", address)
		}
		if entry != "" {
			list.WriteString(entry + separator)
		}
	}
	return strings.TrimRightFunc(list.String(), isGoSeparator)
}

// mirrorGoSumDB allows the server in GOSUMDB, and returns that setting for the container, or nothing if it cannot be used.
func (f *finder) mirrorGoSumDB(setting string) string {
	fields := strings.Fields(setting)
	for _, written := range goSumDB(setting) {
		address := f.mirror("Go", written)
		if address == "" {
			return ""
		}
		if len(fields) > 1 {
			fields = []string{fields[0], address}
		}
	}
	return strings.Join(fields, " ")
}

// goProxies returns the URLs in GOPROXY.
func goProxies(list string) []string {
	var urls []string
	for _, entry := range strings.FieldsFunc(list, isGoSeparator) {
		if address := goProxyURL(entry); address != "" {
			urls = append(urls, address)
		}
	}
	return urls
}

func isGoSeparator(r rune) bool { return r == ',' || r == '|' }

// goProxyURL returns nothing for a keyword such as "direct".
func goProxyURL(entry string) string {
	entry = strings.TrimSpace(entry)
	switch {
	case strings.Contains(entry, "://"):
		return entry
	case strings.ContainsAny(entry, ".:/"):
		return "https://" + entry
	}
	return ""
}

// goSumDB returns the URL in GOSUMDB, which is "off" or NAME[+KEY] [URL].
func goSumDB(setting string) []string {
	fields := strings.Fields(setting)
	if len(fields) == 0 {
		return nil
	}
	if len(fields) > 1 {
		return fields[1:]
	}
	name, _, _ := strings.Cut(fields[0], "+")
	return goProxies(name)
}
