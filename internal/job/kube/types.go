package kube

// These are the few parts of Kubernetes' API that we print. The real types would add an eighth to
// the binary. The conformance module reads our output strictly into them.

// object is a resource of any kind.
type object struct {
	APIVersion string   `yaml:"apiVersion"`
	Kind       string   `yaml:"kind"`
	Metadata   metadata `yaml:"metadata"`
}

type metadata struct {
	Name        string            `yaml:"name,omitempty"`
	Namespace   string            `yaml:"namespace,omitempty"`
	Labels      map[string]string `yaml:"labels"`
	Annotations map[string]string `yaml:"annotations,omitempty"`
}

type configMap struct {
	object `yaml:",inline"`

	Data       map[string]string `yaml:"data,omitempty"`
	BinaryData map[string]string `yaml:"binaryData,omitempty"` // in base64
}

type batchJob struct {
	object `yaml:",inline"`

	Spec jobSpec `yaml:"spec"`
}

type jobSpec struct {
	CompletionMode        string      `yaml:"completionMode"`
	Completions           int         `yaml:"completions"`
	Parallelism           int         `yaml:"parallelism"`
	BackoffLimitPerIndex  int         `yaml:"backoffLimitPerIndex"`
	ActiveDeadlineSeconds int64       `yaml:"activeDeadlineSeconds,omitempty"`
	Template              podTemplate `yaml:"template"`
}

type podTemplate struct {
	Metadata metadata `yaml:"metadata"`
	Spec     podSpec  `yaml:"spec"`
}

type podSpec struct {
	RestartPolicy                string             `yaml:"restartPolicy"`
	AutomountServiceAccountToken bool               `yaml:"automountServiceAccountToken"`
	EnableServiceLinks           bool               `yaml:"enableServiceLinks"`
	NodeSelector                 map[string]string  `yaml:"nodeSelector,omitempty"`
	ActiveDeadlineSeconds        int64              `yaml:"activeDeadlineSeconds,omitempty"`
	ImagePullSecrets             []nameRef          `yaml:"imagePullSecrets,omitempty"`
	TopologySpreadConstraints    []spreadConstraint `yaml:"topologySpreadConstraints"`
	SecurityContext              podSecurity        `yaml:"securityContext"`
	Containers                   []container        `yaml:"containers"`
	Volumes                      []volume           `yaml:"volumes"`
}

type nameRef struct {
	Name string `yaml:"name"`
}

type spreadConstraint struct {
	MaxSkew           int           `yaml:"maxSkew"`
	TopologyKey       string        `yaml:"topologyKey"`
	WhenUnsatisfiable string        `yaml:"whenUnsatisfiable"`
	LabelSelector     labelSelector `yaml:"labelSelector"`
}

type labelSelector struct {
	MatchLabels map[string]string `yaml:"matchLabels"`
}

type podSecurity struct {
	RunAsNonRoot   bool           `yaml:"runAsNonRoot"`
	RunAsUser      int            `yaml:"runAsUser"`
	RunAsGroup     int            `yaml:"runAsGroup"`
	FSGroup        int            `yaml:"fsGroup"`
	SeccompProfile seccompProfile `yaml:"seccompProfile"`
}

type seccompProfile struct {
	Type string `yaml:"type"`
}

type container struct {
	Name            string            `yaml:"name"`
	Image           string            `yaml:"image"`
	Args            []string          `yaml:"args"`
	WorkingDir      string            `yaml:"workingDir"`
	Env             []envVar          `yaml:"env,omitempty"`
	EnvFrom         []envSource       `yaml:"envFrom"`
	Resources       resources         `yaml:"resources"`
	SecurityContext containerSecurity `yaml:"securityContext"`
	VolumeMounts    []volumeMount     `yaml:"volumeMounts"`
}

type envVar struct {
	Name      string    `yaml:"name"`
	ValueFrom envSource `yaml:"valueFrom"`
}

// envSource has SecretKeyRef for one variable, or SecretRef for every key of a Secret.
type envSource struct {
	SecretKeyRef *secretRef `yaml:"secretKeyRef,omitempty"`
	SecretRef    *secretRef `yaml:"secretRef,omitempty"`
}

type secretRef struct {
	Name     string `yaml:"name"`
	Key      string `yaml:"key,omitempty"`
	Optional bool   `yaml:"optional"`
}

type resources struct {
	Requests map[string]string `yaml:"requests"`
}

type containerSecurity struct {
	AllowPrivilegeEscalation bool         `yaml:"allowPrivilegeEscalation"`
	ReadOnlyRootFilesystem   bool         `yaml:"readOnlyRootFilesystem"`
	Capabilities             capabilities `yaml:"capabilities"`
}

type capabilities struct {
	Drop []string `yaml:"drop"`
}

type volumeMount struct {
	Name      string `yaml:"name"`
	MountPath string `yaml:"mountPath"`
	ReadOnly  bool   `yaml:"readOnly,omitempty"`
}

// volume has exactly one of its three sources.
type volume struct {
	Name      string           `yaml:"name"`
	EmptyDir  *struct{}        `yaml:"emptyDir,omitempty"`
	ConfigMap *configMapVolume `yaml:"configMap,omitempty"`
	Secret    *secretVolume    `yaml:"secret,omitempty"`
}

type configMapVolume struct {
	Name string `yaml:"name"`
}

type secretVolume struct {
	SecretName string      `yaml:"secretName"`
	Items      []keyToPath `yaml:"items"`
}

type keyToPath struct {
	Key  string `yaml:"key"`
	Path string `yaml:"path"`
}
