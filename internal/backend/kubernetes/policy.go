package kubernetes

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const policyName = "bulkhead-deny-all"

type policy struct {
	object
	Spec struct {
		PodSelector selector          `json:"podSelector"`
		PolicyTypes []string          `json:"policyTypes"`
		Ingress     []json.RawMessage `json:"ingress,omitempty"`
		Egress      []json.RawMessage `json:"egress,omitempty"`
	} `json:"spec"`
}

type selector struct {
	MatchLabels      map[string]string `json:"matchLabels,omitempty"`
	MatchExpressions []struct {
		Key, Operator string
		Values        []string
	} `json:"matchExpressions,omitempty"`
}

func (s selector) selects(labels map[string]string) bool {
	for key, value := range s.MatchLabels {
		if got, set := labels[key]; !set || got != value {
			return false
		}
	}
	for _, e := range s.MatchExpressions {
		value, set := labels[e.Key]
		among := set && slices.Contains(e.Values, value)
		if misses := map[string]bool{"In": !among, "NotIn": among, "Exists": !set, "DoesNotExist": set}; misses[e.Operator] {
			return false
		}
	}
	return true
}

// judge says whether the policies deny a pod all traffic. Policies add up, and
// a proof against one target would not find what another of them opens.
func judge(policies []policy, labels map[string]string) (denied bool, err error) {
	var types []string
	for _, p := range policies {
		if !p.Spec.PodSelector.selects(labels) {
			continue
		}
		if len(p.Spec.Ingress)+len(p.Spec.Egress) > 0 {
			return false, fault.NoSandbox("fence_opened", "the NetworkPolicy %s selects the server's pod and allows it traffic, which no other policy can take back", oneLine(p.Metadata.Name)).
				Fix("keep its podSelector from pods with the label %s=%s, or use a namespace of Bulkhead's own", fenceLabel, fenceClosed)
		}
		types = append(types, p.Spec.PolicyTypes...)
	}
	return slices.Contains(types, "Ingress") && slices.Contains(types, "Egress"), nil
}

// ensurePolicy makes the deny-all policy for a pod with these labels, unless the namespace has one.
func (k kubectl) ensurePolicy(ctx context.Context, labels map[string]string) error {
	for again := false; ; again = true {
		var list struct{ Items []policy }
		if err := k.get(ctx, &list, "networkpolicies.networking.k8s.io"); err != nil {
			return err
		}
		if denied, err := judge(list.Items, labels); denied || err != nil {
			return err
		}
		if again {
			return fault.NoSandbox("no_policy", "the NetworkPolicy %s doesn't deny the server's pod all traffic", policyName).
				Fix("delete it, or apply the one in deploy/base/sandboxes.yaml")
		}
		p := policy{object: object{"networking.k8s.io/v1", "NetworkPolicy", metadata{Name: policyName}}}
		p.Spec.PodSelector.MatchLabels, p.Spec.PolicyTypes = map[string]string{fenceLabel: fenceClosed}, []string{"Ingress", "Egress"}
		written, _ := json.Marshal(p)
		_, err := k.output(ctx, written, "create", "--validate=false", "--filename=-")
		if err != nil && !strings.Contains(err.Error(), "(AlreadyExists)") {
			return fault.NoSandbox("no_policy", "the namespace has no deny-all NetworkPolicy, and none can be made: %s", fault.From(err).Reason).
				Fix("apply the one in deploy/base/sandboxes.yaml")
		}
	}
}
