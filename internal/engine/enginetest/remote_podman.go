package enginetest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
)

// remotePodmanSocket is where the set-up script's remote Podman listens. It cannot see /tmp.
const remotePodmanSocket = "/run/sandbox-setup/remote-podman.sock"

func remotePodman(name string, env ...string) Target {
	return Target{
		Name: name, Client: "podman", Remote: true, Env: append(env, "SANDBOX_ENGINE=podman", "SANDBOX_IMAGE="+Toolbox),
		clientEnv: []string{"CONTAINER_CONNECTION=", "CONTAINER_HOST=unix://" + remotePodmanSocket},
	}
}

// PodmanOverSSH returns the remote Podman behind the sshd.
func PodmanOverSSH(t testing.TB) Target {
	t.Helper()
	return remotePodman("podman-ssh", "CONTAINER_HOST=ssh://root@"+RemoteAddress(t, "ssh")+remotePodmanSocket,
		"PATH="+RemoteAccess+"/bin:"+os.Getenv("PATH"))
}

// PodmanOverTLS returns the remote Podman by a stored connection. Before 5.7 Podman serves no TLS, so the test does that for it.
func PodmanOverTLS(t testing.TB) Target {
	t.Helper()
	const stored = `{"Connection": {"Connections": {"far": {"URI": "tcp://%s", "TLSCA": "%[2]s/ca.pem", "TLSCert": "%[2]s/cert.pem", "TLSKey": "%[2]s/key.pem"}}}}`
	file := filepath.Join(t.TempDir(), "podman-connections.json")
	if err := os.WriteFile(file, fmt.Appendf(nil, stored, serveTLS(t, remotePodmanSocket), RemoteAccess), 0o600); err != nil {
		t.Fatal(err)
	}
	return remotePodman("podman-tls", "PODMAN_CONNECTIONS_CONF="+file, "CONTAINER_CONNECTION=far")
}

// serveTLS leads the clients that have a certificate of the set-up script's to a socket, and returns its own address.
func serveTLS(t testing.TB, socket string) string {
	t.Helper()
	RemoteAddress(t, "tls") // It checks that the keys have been made.
	pair, err := tls.LoadX509KeyPair(RemoteAccess+"/server.pem", RemoteAccess+"/server-key.pem")
	if err != nil {
		t.Fatal(err)
	}
	authority, err := os.ReadFile(RemoteAccess + "/ca.pem")
	if err != nil {
		t.Fatal(err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	config.ClientCAs.AppendCertsFromPEM(authority)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, socket)
		}
	}()
	return listener.Addr().String()
}

func relay(client net.Conn, socket string) {
	defer client.Close()
	server, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
