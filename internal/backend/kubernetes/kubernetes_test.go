package kubernetes

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

type resolver struct{ backend.Egress }

func (resolver) Resolver() netip.Addr { return netip.MustParseAddr("198.18.0.1") }

func TestWhatAdmissionChangesIsRefused(t *testing.T) {
	m := &manifest.Manifest{Name: "s", Kubernetes: manifest.KubernetesOptions{GuestImage: "own", RuntimeClass: "kata"}}
	sent, err := json.Marshal(describePod("p", "g", backend.Spec{Manifest: m, Image: "theirs", View: View(m, "", nil), Egress: resolver{}}))
	testbed.Must(t, err)
	for _, c := range []struct{ from, to, place string }{
		{`"hostIPC":false,`, `"priority":0,`, ""},
		{`"image":"theirs"`, `"image":"mirror/theirs@sha256:0"`, ""},
		{`"name":"server"`, `"name":"server","env":[{"name":"KUBERNETES_PORT"}]`, ""},
		{`"name":"server"`, `"name":"server","env":[{"name":"CLOUD_TOKEN"}]`, "spec.containers[0].env"},
		{`"name":"prepare"`, `"name":"prepare","restartPolicy":"Always"`, "spec.initContainers[0].restartPolicy"},
		{`"containers":[`, `"containers":[{"name":"proxy"},`, "spec.containers "},
		{`"volumes":[`, `"volumes":[{"name":"token"},`, "spec.volumes "},
		{`"emptyDir":{},`, `"hostPath":{"path":"/srv"},`, "spec.volumes[0].emptyDir"},
		{`"name":"server"`, `"name":"server","ports":[{"hostPort":80}]`, "spec.containers[0].ports"},
		{`"privileged":false`, `"privileged":false,"procMount":"Unmasked"`, "spec.containers[0].securityContext.procMount"},
		{`"privileged":false`, `"privileged":false,"seLinuxOptions":{"type":"spc_t"}`, "securityContext.seLinuxOptions"},
		{`"sysctls":`, `"seLinuxOptions":{"level":"s0:c1,c2"},"appArmorProfile":{"type":"RuntimeDefault"},"sysctls":`, ""},
		{`"sysctls":`, `"appArmorProfile":{"type":"Unconfined"},"sysctls":`, "spec.securityContext.appArmorProfile"},
		{`"hostNetwork":false`, `"hostNetwork":true`, "spec.hostNetwork"},
		{`"add":[]`, `"add":["NET_RAW"]`, "capabilities.add"},
		{`"runtimeClassName":"kata",`, ``, "spec.runtimeClassName"},
		{`"bulkhead.fence":"closed",`, ``, "metadata.labels.bulkhead.fence"},
		{`"automountServiceAccountToken":false`, `"automountServiceAccountToken":true`, "automountServiceAccountToken"},
	} {
		err := checkAdmitted(sent, []byte(strings.Replace(string(sent), c.from, c.to, 1)))
		if !strings.Contains(string(sent), c.from) || (err == nil) != (c.place == "") || err != nil && !strings.Contains(err.Error(), c.place) {
			t.Errorf("%s to %s: %v", c.from, c.to, err)
		}
	}
}

func TestPoliciesAddUp(t *testing.T) {
	const denyAll, opens = `{"spec": {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}}`, `"policyTypes": ["Egress"], "egress": [{}]}}`
	expression := func(operator, values string) string {
		return denyAll + `, {"spec": {"podSelector": {"matchExpressions": [{"key": "a", "operator": "` + operator + `", "values": [` + values + `]}]}, ` + opens
	}
	for list, want := range map[string]string{
		``: "none", denyAll: "denied",
		`{"spec": {"podSelector": {}, "policyTypes": ["Ingress"]}}`:                                       "none",
		`{"spec": {"podSelector": {"matchLabels": {"b": ""}}, "policyTypes": ["Ingress", "Egress"]}}`:     "none",
		denyAll + `, {"spec": {"podSelector": {"matchLabels": {"a": "1"}}, ` + opens:                      "opened",
		denyAll + `, {"spec": {"podSelector": {"matchLabels": {"a": "2"}}, ` + opens:                      "denied",
		denyAll + `, {"spec": {"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{"from":[]}]}}`: "opened",
		expression("In", `"1"`): "opened", expression("In", `"2"`): "denied", expression("NotIn", `"1"`): "denied", expression("NotIn", `"2"`): "opened",
		expression("Exists", ``): "opened", expression("DoesNotExist", ``): "denied", expression("Newer", ``): "opened",
	} {
		var policies []policy
		testbed.Must(t, json.Unmarshal([]byte("["+list+"]"), &policies))
		denied, err := judge(policies, map[string]string{"a": "1"})
		if denied != (want == "denied") || (err != nil) != (want == "opened") {
			t.Errorf("%s: %t, %v", list, denied, err)
		}
	}
}

func TestALimitThatTheNodeLacksIsRefusedIfItWasSet(t *testing.T) {
	held := channel.Applied{Memory: 64 << 20, CPU: 0.5}
	for _, c := range []struct {
		limits           manifest.Limits
		applied          channel.Applied
		refused, watched bool
	}{
		{manifest.Limits{Memory: 64 << 20, CPU: 0.5}, held, false, false},
		{manifest.Limits{Memory: 32 << 20}, held, true, true},
		{manifest.Limits{CPU: 0.25}, held, true, true},
		{manifest.Limits{Memory: 64 << 20}, channel.Applied{}, true, true},
		{manifest.Limits{Memory: 64 << 20, BestEffort: true}, channel.Applied{}, false, true},
		{manifest.Limits{}, channel.Applied{}, false, true},
	} {
		l, err := launch(&manifest.Manifest{Limits: c.limits}, c.applied)
		if (err != nil) != c.refused || (l.WatchMemory > 0 || l.WatchCPU > 0) != c.watched || l.WatchThreads != manifest.DefaultPids {
			t.Errorf("%+v: %+v, %v", c, l, err)
		}
	}
}
