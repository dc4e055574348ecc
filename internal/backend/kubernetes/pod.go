package kubernetes

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/podguest"
	"github.com/bulkhead/bulkhead/internal/stdioguest"
	"github.com/bulkhead/bulkhead/internal/view"
)

// The labels of every pod.
const (
	serverLabel = "bulkhead.server"
	// gatewayLabel holds the id of the lease, which alone may delete the pod.
	gatewayLabel = "bulkhead.gateway"
	// fenceLabel is fenceClosed for a pod under the NetworkPolicy, and fencePending while that pod is its own control.
	fenceLabel                = "bulkhead.fence"
	fencePending, fenceClosed = "pending", "closed"
)

// The containers of every pod.
const (
	prepareContainer = "prepare"
	serverContainer  = "server"
	channelContainer = "channel"
)

// helperUser runs Bulkhead's own containers.
const helperUser = 65532

// describePod states even what is the default, so that a change on admission shows.
func describePod(name, gateway string, spec backend.Spec) fields {
	m, k := spec.Manifest, spec.Manifest.Kubernetes
	volumes, mounts := describeVolumes(spec.View)
	user := chooseUser(m)

	prepare := helper(m, prepareContainer, podguest.Prepare)
	if k.Fence == manifest.FenceInitContainer {
		prepare = helper(m, prepareContainer, podguest.Unplug)
		// A capability reaches only a process of uid 0.
		privileges := restricted(0)
		privileges["capabilities"] = fields{"drop": []any{"ALL"}, "add": []any{"NET_ADMIN"}}
		prepare["securityContext"] = privileges
	}
	prepare["volumeMounts"] = []any{fields{"name": "guest", "mountPath": podguest.Folder}}

	limits := fields{"memory": fmt.Sprint(m.Limits.MaxMemory())}
	if cores := m.Limits.MaxCPU(); cores > 0 {
		limits["cpu"] = fmt.Sprint(millicores(cores), "m")
	}
	server := fields{
		"name": serverContainer, "image": spec.Image, "command": []any{podguest.GuestPath, stdioguest.PodArg},
		"imagePullPolicy": cmp.Or(map[manifest.Pull]string{manifest.PullAlways: "Always", manifest.PullNever: "Never"}[m.Container.Pull], "IfNotPresent"),
		"securityContext": restricted(user), "volumeMounts": mounts, "terminationMessagePolicy": "FallbackToLogsOnError",
		"resources": fields{"limits": limits, "requests": fields{"cpu": "10m", "memory": fmt.Sprint(min(m.Limits.MaxMemory(), 128<<20))}},
	}

	security := fields{"sysctls": []any{fields{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}}}
	if writesClaims(m) {
		security["fsGroup"], security["fsGroupChangePolicy"] = user, "OnRootMismatch"
	}
	pod := fields{
		"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "securityContext": security,
		"automountServiceAccountToken": false, "enableServiceLinks": false,
		"hostNetwork": false, "hostPID": false, "hostIPC": false, "shareProcessNamespace": false,
		"hostname": view.Hostname, "hostAliases": []any{fields{"ip": "127.0.0.1", "hostnames": []any{view.Hostname}}},
		"dnsPolicy": "None", "dnsConfig": fields{"nameservers": []any{channel.Inside(spec.Egress.Resolver()).String()}},
		"nodeSelector": fields{"kubernetes.io/os": "linux"}, "volumes": volumes, "initContainers": []any{prepare},
		// In this order, the channel's container doesn't wait while the server's image is pulled.
		"containers": []any{server, helper(m, channelContainer, podguest.Hold)},
	}
	if k.RuntimeClass != "" {
		pod["runtimeClassName"] = k.RuntimeClass
	}
	if len(k.PullSecrets) > 0 {
		var secrets []fields
		for _, secret := range k.PullSecrets {
			secrets = append(secrets, fields{"name": secret})
		}
		pod["imagePullSecrets"] = secrets
	}
	return fields{"apiVersion": "v1", "kind": "Pod", "spec": pod, "metadata": metadata{
		Name: name,
		Labels: map[string]string{"app.kubernetes.io/managed-by": "bulkhead", serverLabel: labelValue(m.Name), gatewayLabel: gateway, fenceLabel: fenceClosed,
			"sidecar.istio.io/inject": "false"},
		Annotations: map[string]string{"linkerd.io/inject": "disabled"},
	}}
}

func restricted(user int) fields {
	return fields{
		"runAsUser": user, "runAsGroup": user, "runAsNonRoot": user != 0, "privileged": false, "allowPrivilegeEscalation": false,
		"readOnlyRootFilesystem": true, "capabilities": fields{"drop": []any{"ALL"}, "add": []any{}}, "seccompProfile": fields{"type": "RuntimeDefault"},
	}
}

func helper(m *manifest.Manifest, name, role string) fields {
	return fields{
		"name": name, "image": GuestImage(m), "imagePullPolicy": "IfNotPresent", "command": []any{podguest.ImagePath, podguest.Arg, role},
		"securityContext": restricted(helperUser), "volumeMounts": []any{}, "terminationMessagePolicy": "FallbackToLogsOnError",
		"resources": fields{"limits": fields{"cpu": "1", "memory": "128Mi"}, "requests": fields{"cpu": "10m", "memory": "16Mi"}},
	}
}

func describeVolumes(v view.View) (volumes, mounts []any) {
	volumes = []any{fields{"name": "guest", "emptyDir": fields{}}}
	mounts = []any{fields{"name": "guest", "mountPath": podguest.Folder, "readOnly": true}}
	for i, e := range v.Entries {
		name := fmt.Sprint(e.Kind, "-", i)
		switch e.Kind {
		case view.Scratch:
			volumes = append(volumes, fields{"name": name, "emptyDir": fields{"medium": "Memory", "sizeLimit": fmt.Sprint(e.Size)}})
			mounts = append(mounts, fields{"name": name, "mountPath": e.Path})
		case view.Bind:
			volumes = append(volumes, fields{"name": name, "persistentVolumeClaim": fields{"claimName": e.Source, "readOnly": !e.Writable}})
			mounts = append(mounts, fields{"name": name, "mountPath": e.Path, "readOnly": !e.Writable})
		}
	}
	return volumes, mounts
}

// labelValue fits a server's name to a label, which is shorter and ends in no punctuation.
func labelValue(name string) string { return strings.Trim(name[:min(len(name), 63)], "_.-") }

// podName has at most 63 characters.
func podName(server, unique string) string {
	slug := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(server))
	return "bulkhead-" + slug[:min(len(slug), 40)] + "-" + unique
}
