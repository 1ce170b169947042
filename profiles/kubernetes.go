package profiles

import (
	"errors"
	"fmt"
	"regexp"
	"time"
)

// Kubernetes says where on a cluster a session's pods run. Each field may be empty.
type Kubernetes struct {
	// Context and Namespace take the place of the kubeconfig's current ones.
	Context      string `json:"context,omitempty"`
	Namespace    string `json:"namespace,omitempty"`
	RuntimeClass string `json:"runtime_class,omitempty"`
	// LoaderImage has the shell that takes the guest into a pod, for when the session's own image has none.
	LoaderImage string `json:"loader_image,omitempty"`
	// Arch is that of the nodes, as GOARCH spells it, where it is not the control plane's.
	Arch string `json:"arch,omitempty"`
	// StartTimeout bounds the time from a pod's creation to its start.
	StartTimeout time.Duration `json:"start_timeout,omitempty"`
	// VolumeSize, in bytes, gives a session a volume that keeps its files for when it is continued. With zero it has none.
	VolumeSize int64 `json:"volume_size,omitempty"`
	// StorageClass is that volume's, in place of the cluster's default.
	StorageClass string `json:"storage_class,omitempty"`
}

func (k *Kubernetes) read(v value, own bool) error {
	if !own {
		return errors.New("only a profile in your own settings folder may choose a cluster; move this one to ~/.config/sandbox/profiles/")
	}
	return v.mapping(fields{
		"context":       scalar(&k.Context, anyText),
		"namespace":     scalar(&k.Namespace, objectName),
		"runtime_class": scalar(&k.RuntimeClass, objectName),
		"loader_image":  scalar(&k.LoaderImage, word),
		"arch":          scalar(&k.Arch, objectName),
		"start_timeout": scalar(&k.StartTimeout, duration),
		"volume_size":   scalar(&k.VolumeSize, limit(size(minDisk))),
		"storage_class": scalar(&k.StorageClass, objectName),
	})
}

var objectNamePattern = regexp.MustCompile(`^([a-z0-9]([a-z0-9.-]*[a-z0-9])?)?$`)

func objectName(s string) (string, error) {
	if !objectNamePattern.MatchString(s) {
		return "", fmt.Errorf("%q is not a name of lower-case letters, digits and dashes", s)
	}
	return s, nil
}
