package manifest

// ContainerOptions say how a server is started in an image.
type ContainerOptions struct {
	// Node and Python are the configured defaults, for a server that names no image.
	Node   string `json:"node,omitempty"`
	Python string `json:"python,omitempty"`
	// Args follow the image's own entry point, if the manifest has no command.
	Args []string `json:"args,omitempty"`
	// Verbatim is set if the manifest's command names no file of the host's.
	Verbatim bool `json:"verbatim,omitempty"`
	// Dir is the folder to start in, as seen inside.
	Dir  string `json:"dir,omitempty"`
	Pull Pull   `json:"pull,omitempty"`
}

// Pull says when an image is fetched. The zero value is when it is missing.
type Pull string

// The other times to fetch an image.
const (
	PullAlways Pull = "always"
	PullNever  Pull = "never"
)

// Mount is a grant that appears at another path inside an image.
type Mount struct {
	Source   string `json:"source"`
	Target   string `json:"target"`
	Writable bool   `json:"writable"`
}
