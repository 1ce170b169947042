// Package giturl reads, on the host, a repository's URL that the user gives in place of a folder. A URL may hold a
// secret, so no error quotes one.
package giturl

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostrule"
)

// URL is a repository on a web server, and what to check out of it. It holds no login.
type URL struct {
	// Remote is what git clones.
	Remote string
	// Ref is a branch, a tag, a commit or a full reference. It is empty for the default branch.
	Ref string
	// Server is the host and port that the clone connects to.
	Server hostrule.Target
	// Name is safe as a folder's name.
	Name string
}

var (
	// urlStart matches SCHEME://… and the USER@HOST:PATH of SSH.
	urlStart = regexp.MustCompile(`^\s*([A-Za-z][A-Za-z0-9+.-]*://|[^/@\s]+@[^/:\s]+:)`)
	// reference matches the names that git cannot take for an option, a refspec or a pattern.
	reference = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./+@#=,-]*$`)
	plainName = regexp.MustCompile(`^\w[\w.-]{0,99}$`)
)

// Is reports whether a workspace is meant as a URL. A folder of that name wins.
func Is(workspace string) bool {
	if !urlStart.MatchString(workspace) {
		return false
	}
	info, err := os.Stat(workspace)
	return err != nil || !info.IsDir()
}

// Parse reads URL[#REF].
func Parse(given string) (URL, error) {
	address, ref, hasRef := strings.Cut(strings.TrimSpace(given), "#")
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "":
		return refuse(errors.New("the repository's URL is not a well-formed https:// or http:// one"),
			"Write https://HOST/PATH[#REF]; SSH keys never enter a container. For a login, add --credential ENV@HOST.")
	case u.User != nil || u.RawQuery != "":
		return refuse(errors.New("the repository's URL holds a login or a query, which would end up in the record"),
			"Leave that out. Put the token in a variable, and add --credential ENV@HOST.")
	case hasRef && !reference.MatchString(ref):
		return refuse(errors.New("what follows # in the repository's URL is not a reference"),
			"Name a branch, a tag or a commit, as in URL#main.")
	}
	port := uint16(443)
	if u.Scheme == "http" {
		port = 80
	}
	server, err := hostrule.ParseTarget(u.Host, port)
	if err != nil {
		return refuse(errors.New("the host or port in the repository's URL is not valid"), "Write https://HOST[:PORT]/PATH[#REF].")
	}
	if addr, _ := server.Addr(); server.Host == "localhost" || addr.IsLoopback() {
		return refuse(errors.New("the clone is made in a container, where localhost is the container itself"),
			fmt.Sprintf("Name this machine as %s:%d.", hostrule.Loopback, server.Port))
	}
	name := strings.TrimSuffix(path.Base(u.Path), ".git")
	if !plainName.MatchString(name) {
		name = "repository"
	}
	return URL{Remote: strings.TrimRight(u.String(), "/?"), Ref: ref, Server: server, Name: name}, nil
}

func refuse(err error, hint string) (URL, error) { return URL{}, fault.New(fault.Usage, err, hint) }

// String returns what Parse reads.
func (u URL) String() string {
	if u.Ref == "" {
		return u.Remote
	}
	return u.Remote + "#" + u.Ref
}
