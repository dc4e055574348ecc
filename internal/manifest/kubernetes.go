package manifest

import "time"

// KubernetesOptions say where a server's pod runs, and how it is fenced.
type KubernetesOptions struct {
	// Kubeconfig, Context and Namespace are kubectl's own, where empty.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	Context    string `json:"context,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	// GuestImage is Bulkhead's own image.
	GuestImage   string `json:"guest_image,omitempty"`
	RuntimeClass string `json:"runtime_class,omitempty"`
	// Fence is FenceNetworkPolicy, where empty.
	Fence Fence `json:"fence,omitempty"`
	// Probe is the address and port against which the fence is proven; else the API server's.
	Probe       string   `json:"probe,omitempty"`
	PullSecrets []string `json:"pull_secrets,omitempty"`
	// StartTimeout, if set, also lets a start wait for a node or a volume.
	StartTimeout time.Duration `json:"start_timeout,omitempty"`
	Claims       []Claim       `json:"claims,omitempty"`
}

// Fence is what cuts a pod off from the cluster's network.
type Fence string

// The fences.
const (
	FenceNetworkPolicy Fence = "network-policy"
	FenceInitContainer Fence = "init-container"
)

// Claim is a PersistentVolumeClaim, and where the server finds it.
type Claim struct {
	Name     string `json:"name"`
	Path     string `json:"path"`
	Writable bool   `json:"writable"`
}
