package kubernetes

// These are the few fields of the API that are written or read here. Its own
// packages would cost every start their init.

type object struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
}

type metadata struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
}

// fields is a part of an object that is only written.
type fields = map[string]any

type podStatus struct {
	Phase, Reason, Message                   string
	Conditions                               []struct{ Type, Status, Reason, Message string }
	InitContainerStatuses, ContainerStatuses []containerStatus
}

type containerStatus struct {
	Name, Image string
	State       struct {
		Running    *struct{}
		Waiting    *struct{ Reason, Message string }
		Terminated *struct {
			Reason, Message string
			ExitCode        int
		}
	}
}

// podState is a pod as it is read back.
type podState struct {
	Metadata metadata
	Status   podStatus
}

func (s podStatus) container(name string) (found containerStatus) {
	for _, list := range [][]containerStatus{s.InitContainerStatuses, s.ContainerStatuses} {
		for _, c := range list {
			if c.Name == name {
				return c
			}
		}
	}
	return found
}
