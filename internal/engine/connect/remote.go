package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/engine/docker"
	"github.com/sandbox/sandbox/internal/fault"
)

// access has what it takes to log in to a remote engine, and to verify it.
type access struct {
	// identity is the file of a key for ssh, or empty for ssh's own choice.
	identity string
	// certificates is nil if the user has not set up TLS.
	certificates func() (certificates, error)
	// howToTLS says how to set it up.
	howToTLS string
}

// certificates are PEM. Without an authority the machine's own are trusted.
type certificates struct{ authority, certificate, key []byte }

// certificateFiles returns a function that reads the files whose name is not empty. If they are optional, one that
// is missing is no error.
func certificateFiles(authority, certificate, key string, optional bool) func() (certificates, error) {
	read := func(name string) ([]byte, error) {
		if name == "" {
			return nil, nil
		}
		if !filepath.IsAbs(name) {
			return nil, fmt.Errorf("%s is a relative path, which a repository could fill; give the certificates' full path", name)
		}
		data, err := os.ReadFile(name)
		if optional && errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return data, err
	}
	return func() (certificates, error) {
		authorityPEM, authorityErr := read(authority)
		certificatePEM, certificateErr := read(certificate)
		keyPEM, keyErr := read(key)
		return certificates{authority: authorityPEM, certificate: certificatePEM, key: keyPEM}, cmp.Or(authorityErr, certificateErr, keyErr)
	}
}

func (c certificates) config(host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if c.authority != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(c.authority) {
			return nil, errors.New("the authority's file holds no certificate in PEM")
		}
	}
	if c.certificate != nil || c.key != nil {
		pair, err := tls.X509KeyPair(c.certificate, c.key)
		if err != nil {
			return nil, fmt.Errorf("your certificate and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// atRemote parses the address of another machine. No error quotes it, since it may hold a password.
func (e endpoint) atRemote(address string) (endpoint, error) {
	refuse := func(what, fix string) (endpoint, error) {
		return endpoint{}, fault.New(fault.Startup, errors.New(e.origin+" "+what), fmt.Sprintf("%s, or %s.", fix, e.undo))
	}
	parsed, err := url.Parse(address)
	switch {
	case e.engine == engine.Containerd:
		return refuse("names a remote engine, which only Docker and Podman can be", "Run sandbox on containerd's machine")
	case err != nil || parsed.Hostname() == "" || (parsed.Scheme != "ssh" && parsed.Scheme != "tcp"):
		return refuse("is no address of an engine", "Write it as ssh://USER@HOST, tcp://HOST:2376 or unix:///absolute/path")
	case parsed.Scheme == "tcp" && e.access.certificates == nil:
		return refuse("names an engine without verified TLS, so that anybody on the way could read your files", e.access.howToTLS+", use ssh://")
	}
	if _, has := parsed.User.Password(); has {
		return refuse("holds a password, which cannot be used", "Log in with a key")
	}
	parsed.RawQuery, parsed.Fragment = "", ""
	if parsed.Scheme == "tcp" && parsed.Port() == "" {
		parsed.Host = net.JoinHostPort(parsed.Hostname(), "2376")
	}
	e.remote = parsed
	return e, nil
}

// dialer opens a connection to a remote engine's API.
type dialer func(context.Context) (net.Conn, error)

func (e endpoint) overTLS() (dialer, error) {
	found, err := e.access.certificates()
	if err != nil {
		return nil, err
	}
	config, err := found.config(e.remote.Hostname())
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (net.Conn, error) {
		d := tls.Dialer{NetDialer: &net.Dialer{Timeout: answerTimeout}, Config: config}
		return d.DialContext(ctx, "tcp", e.remote.Host)
	}, nil
}

func (e endpoint) openRemote(parent context.Context) (engine.Engine, error) {
	newDialer := e.overTLS
	hint := "Check that the engine listens there, that its certificate is for that name, and that it accepts yours"
	if e.remote.Scheme == "ssh" {
		newDialer = e.overSSH
		hint = fmt.Sprintf("Check that `ssh` gets there without a question (a key in your agent, the host in known_hosts), "+
			"and that `%s version` works there", e.engine)
	}
	dial, err := newDialer()
	if err != nil {
		return nil, fault.New(fault.Startup, fmt.Errorf("use %s, which %s names: %w", e.remote, e.origin, err), fmt.Sprintf("Mend that, or %s.", e.undo))
	}
	// Docker's client replaces a dial's error with a message of its own, so keep the real one.
	var dialErr atomic.Pointer[error]
	ctx, cancel := context.WithTimeout(parent, answerTimeout)
	defer cancel()
	opened, err := docker.OpenRemote(ctx, e.remote, func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil {
			dialErr.Store(&err)
		}
		return conn, err
	})
	var request *url.Error
	switch {
	case err == nil:
		return opened, nil
	case parent.Err() != nil:
		return nil, parent.Err()
	case errors.As(err, new(*fault.Error)):
		return nil, err
	case dialErr.Load() != nil:
		err = *dialErr.Load()
	case errors.As(err, &request):
		err = request.Err
	}
	return nil, fault.New(fault.Startup, fmt.Errorf("%s does not answer at %s, which %s names: %w", e.engine, e.remote, e.origin, err),
		fmt.Sprintf("%s. Or %s.", hint, e.undo))
}
