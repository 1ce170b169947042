package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/program"
)

const configHint = "Set KUBECONFIG, or `context` under `kubernetes` in your profile, so that `kubectl get pods` works."

// silenceLibrary keeps client-go from writing its log to the user's terminal.
var silenceLibrary = sync.OnceFunc(func() { klog.SetLogger(klog.Logger{}) })

// configure finds the cluster and the namespace as kubectl does.
func (e *Engine) configure() error {
	silenceLibrary()
	files, err := kubeconfigFiles()
	if err != nil {
		return err
	}
	loaded := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{Precedence: files}, &clientcmd.ConfigOverrides{CurrentContext: e.cluster.Context})
	e.config, err = loaded.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return fault.New(fault.Startup, fmt.Errorf("no cluster is configured in %s", strings.Join(files, " or ")), configHint)
	}
	if err != nil {
		return unreadableConfig(err)
	}
	currentNamespace, _, err := loaded.Namespace()
	if err != nil {
		return unreadableConfig(err)
	}
	e.cluster.Namespace = cmp.Or(e.cluster.Namespace, currentNamespace)
	e.server, _, err = rest.DefaultServerUrlFor(e.config)
	if err != nil {
		return unreadableConfig(err)
	}
	if e.server.Scheme != "https" || e.config.Insecure {
		return fault.New(fault.Startup, errors.New("the kubeconfig names a cluster without verified TLS, so that anybody on the way could read your files"),
			"Give it an https:// server and its certificate-authority, and no insecure-skip-tls-verify.")
	}
	if err := confine(e.config.ExecProvider); err != nil {
		return err
	}
	// HTTP/2 would keep every later request on a connection that has died.
	e.config.NextProtos = []string{"http/1.1"}
	e.config.UserAgent = "sandbox"
	e.client, err = rest.HTTPClientFor(e.config)
	if err != nil {
		return fault.New(fault.Startup, fmt.Errorf("use the kubeconfig's credentials: %w", err), configHint)
	}
	return nil
}

func unreadableConfig(err error) error {
	return fault.New(fault.Startup, fmt.Errorf("read the kubeconfig: %w", err), configHint)
}

// kubeconfigFiles refuses a file that a repository or a container could have written, since it can name a program to run.
func kubeconfigFiles() ([]string, error) {
	var files []string
	for _, name := range clientcmd.NewDefaultClientConfigLoadingRules().Precedence {
		if name == "" {
			continue
		}
		file, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(file); err == nil && !program.Trusted(file) {
			return nil, fault.New(fault.Startup, fmt.Errorf("the kubeconfig %s lies where a repository or a sandbox can write", file),
				"Read it, move it to a folder such as ~/.kube, and set KUBECONFIG to that.")
		}
		files = append(files, file)
	}
	return files, nil
}

// confine has a credential plug-in run as [program.Command] would run it. Our stdin is the session's, and not the plug-in's.
func confine(plugin *clientapi.ExecConfig) error {
	if plugin == nil {
		return nil
	}
	found, err := program.Find(plugin.Command)
	if err != nil {
		return fault.New(fault.Startup, fmt.Errorf("the kubeconfig's credential plug-in: %w", err), cmp.Or(plugin.InstallHint, "Install it."))
	}
	plugin.Command = "/bin/sh"
	plugin.Args = slices.Concat([]string{"-c", `cd / && exec "$@"`, "sh", found}, plugin.Args)
	plugin.Env = slices.Concat([]clientapi.ExecEnvVar{{Name: "PATH", Value: program.Path()}}, plugin.Env)
	plugin.StdinUnavailable = true
	return nil
}
