package kubernetes

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

// checkAdmitted refuses a pod that admission has made into another: a webhook
// may add a proxy that shares its loopback, or a volume with a cloud's token.
func checkAdmitted(sent, admitted []byte) error {
	var want, got struct {
		Metadata struct{ Labels fields }
		Spec     fields
	}
	if err := json.Unmarshal(sent, &want); err != nil {
		return err
	}
	if err := json.Unmarshal(admitted, &got); err != nil {
		return unreadable(err)
	}
	place := differs("metadata.labels", want.Metadata.Labels, got.Metadata.Labels)
	if place == "" {
		place = differs("spec", want.Spec, got.Spec)
	}
	if key := loosened(got.Spec); key != "" && place == "" {
		place = "spec." + key
	}
	for _, list := range []string{"initContainers", "containers"} {
		containers, _ := got.Spec[list].([]any)
		for i, c := range containers {
			if key := added(c); key != "" && place == "" {
				place = fmt.Sprintf("spec.%s[%d].%s", list, i, key)
			}
		}
	}
	if place == "" {
		return nil
	}
	return fault.NoSandbox("pod_changed", "the cluster changed %s as it admitted the pod", text.Line(place)).
		Fix("exempt this namespace, or pods with the label %s, from the mutating webhook or policy", serverLabel)
}

// differs returns the first place where got lacks what is wanted. It may have further keys, but no further items.
func differs(place string, want, got any) string {
	switch want := want.(type) {
	case fields:
		got, there := got.(fields)
		if !there {
			return place
		}
		for _, key := range slices.Sorted(maps.Keys(want)) {
			// Clusters pin images, redirect them to mirrors, and respell amounts. The guest reports the limits that it finds.
			if slices.Contains([]string{"image", "imagePullPolicy", "imagePullSecrets", "resources", "sizeLimit", "terminationGracePeriodSeconds"}, key) {
				continue
			}
			if at := differs(place+"."+key, want[key], got[key]); at != "" {
				return at
			}
		}
	case []any:
		got, _ := got.([]any)
		if len(got) != len(want) {
			return place
		}
		for i := range want {
			if at := differs(fmt.Sprintf("%s[%d]", place, i), want[i], got[i]); at != "" {
				return at
			}
		}
	default:
		if want != got && (want != false || got != nil) {
			return place
		}
	}
	return ""
}

// added returns a key of a container's that runs something beside the guest, or gives the server a variable or a privilege.
func added(container any) string {
	c, _ := container.(fields)
	for _, key := range []string{"args", "envFrom", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe", "restartPolicy", "volumeDevices", "ports", "tty"} {
		if c[key] != nil {
			return key
		}
	}
	variables, _ := c["env"].([]any)
	for _, variable := range variables {
		pair, _ := variable.(fields)
		// Some clusters name their API server this way. The guest passes none of these on.
		if name, _ := pair["name"].(string); !strings.HasPrefix(name, "KUBERNETES_") {
			return "env"
		}
	}
	return loosened(c)
}

// loosened returns a key that Pod Security would refuse, and that a pod's or a container's securityContext can't rule out by stating it.
func loosened(owner fields) string {
	security, _ := owner["securityContext"].(fields)
	appArmor, _ := security["appArmorProfile"].(fields)
	seLinux, _ := security["seLinuxOptions"].(fields)
	label, _ := seLinux["type"].(string)
	switch {
	case security["procMount"] == "Unmasked":
		return "securityContext.procMount"
	case appArmor["type"] == "Unconfined":
		return "securityContext.appArmorProfile"
	case !slices.Contains([]string{"", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"}, label):
		return "securityContext.seLinuxOptions"
	}
	return ""
}
