package kubernetes

import "time"

// These are the parts of the API's objects that we write or read.

type metadata struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Created     time.Time         `json:"creationTimestamp,omitzero"`
	Deleted     time.Time         `json:"deletionTimestamp,omitzero"`
}

type pod struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Metadata   metadata  `json:"metadata"`
	Spec       podSpec   `json:"spec"`
	Status     podStatus `json:"status,omitzero"`
}

type podSpec struct {
	Containers                    []container       `json:"containers"`
	Volumes                       []volume          `json:"volumes"`
	Hostname                      string            `json:"hostname,omitempty"`
	NodeName                      string            `json:"nodeName,omitempty"`
	NodeSelector                  map[string]string `json:"nodeSelector"`
	RuntimeClassName              string            `json:"runtimeClassName,omitempty"`
	RestartPolicy                 string            `json:"restartPolicy"`
	TerminationGracePeriodSeconds int               `json:"terminationGracePeriodSeconds"`
	AutomountServiceAccountToken  bool              `json:"automountServiceAccountToken"`
	EnableServiceLinks            bool              `json:"enableServiceLinks"`
	SecurityContext               podSecurity       `json:"securityContext"`
}

type podSecurity struct {
	RunAsNonRoot        bool           `json:"runAsNonRoot"`
	RunAsUser           int            `json:"runAsUser"`
	RunAsGroup          int            `json:"runAsGroup"`
	SeccompProfile      seccompProfile `json:"seccompProfile"`
	FSGroup             int            `json:"fsGroup,omitempty"`
	FSGroupChangePolicy string         `json:"fsGroupChangePolicy,omitempty"`
	Sysctls             []sysctl       `json:"sysctls"`
}

type seccompProfile struct {
	Type string `json:"type"`
}

type sysctl struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type container struct {
	Name            string            `json:"name"`
	Image           string            `json:"image"`
	ImagePullPolicy string            `json:"imagePullPolicy,omitempty"`
	Command         []string          `json:"command"`
	WorkingDir      string            `json:"workingDir"`
	VolumeMounts    []volumeMount     `json:"volumeMounts"`
	Resources       resources         `json:"resources"`
	Lifecycle       lifecycle         `json:"lifecycle,omitzero"`
	SecurityContext containerSecurity `json:"securityContext"`
}

type lifecycle struct {
	PostStart struct {
		Exec struct {
			Command []string `json:"command"`
		} `json:"exec"`
	} `json:"postStart"`
}

type containerSecurity struct {
	AllowPrivilegeEscalation bool         `json:"allowPrivilegeEscalation"`
	ReadOnlyRootFilesystem   bool         `json:"readOnlyRootFilesystem"`
	Capabilities             capabilities `json:"capabilities"`
}

type capabilities struct {
	Drop []string `json:"drop"`
}

type resources struct {
	Requests amounts `json:"requests"`
	Limits   amounts `json:"limits,omitzero"`
}

type amounts struct {
	CPU     string `json:"cpu,omitempty"`
	Memory  string `json:"memory,omitempty"`
	Storage string `json:"storage,omitempty"`
}

// volume has either an EmptyDir or a Claim.
type volume struct {
	Name     string      `json:"name"`
	EmptyDir *emptyDir   `json:"emptyDir,omitempty"`
	Claim    claimSource `json:"persistentVolumeClaim,omitzero"`
}

type claimSource struct {
	ClaimName string `json:"claimName"`
}

type claim struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Spec       struct {
		AccessModes      []string  `json:"accessModes"`
		StorageClassName string    `json:"storageClassName,omitempty"`
		Resources        resources `json:"resources"`
	} `json:"spec"`
	Status struct{ Phase string } `json:"status,omitzero"`
}

type emptyDir struct {
	Medium    string `json:"medium,omitempty"`
	SizeLimit string `json:"sizeLimit,omitempty"`
}

type volumeMount struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
	SubPath   string `json:"subPath,omitempty"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
}

type podStatus struct {
	Phase, Reason, Message, PodIP string
	Conditions                    []condition
	ContainerStatuses             []containerStatus
}

type condition struct{ Type, Status, Reason, Message string }

type containerStatus struct {
	Name, Image string
	State       struct{ Waiting, Terminated *containerState }
}

type containerState struct {
	Reason, Message string
	ExitCode        int
}
