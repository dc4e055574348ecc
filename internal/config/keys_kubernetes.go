package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	kubernetesKey = "kubernetes"
	// The lengths of a namespace's name, and of other objects'.
	maxLabelName, maxObjectName = 63, 253
)

func kubernetesKeys() []key {
	return []key{
		{"kubernetes.kubeconfig", one, local, func(d *draft, _, value string) (err error) {
			// It holds the cluster's credentials, and can name a program for kubectl to run.
			if d.Kubernetes.Kubeconfig, err = d.path(value); err == nil {
				d.hideFile(value, d.Kubernetes.Kubeconfig)
			}
			return err
		}},
		{"kubernetes.context", one, local, into(func(d *draft) *string { return &d.Kubernetes.Context }, parseContext)},
		{"kubernetes.namespace", one, local, into(func(d *draft) *string { return &d.Kubernetes.Namespace }, parseNamespace)},
		{"kubernetes.guest_image", one, local, into(func(d *draft) *string { return &d.Kubernetes.GuestImage }, parseImage)},
		{"kubernetes.runtime_class", one, local, into(func(d *draft) *string { return &d.Kubernetes.RuntimeClass }, func(s string) (string, error) { return s, checkObjectName(s) })},
		{"kubernetes.fence", one, local, into(func(d *draft) *manifest.Fence { return &d.Kubernetes.Fence }, func(s string) (manifest.Fence, error) {
			return parseChoice(s, manifest.FenceNetworkPolicy, manifest.FenceInitContainer)
		})},
		{"kubernetes.probe", one, local, into(func(d *draft) *string { return &d.Kubernetes.Probe }, parseProbe)},
		{"kubernetes.pull_secrets", many, local, onto(func(d *draft) *[]string { return &d.Kubernetes.PullSecrets }, checkObjectName)},
		{"kubernetes.start_timeout", one, local, into(func(d *draft) *time.Duration { return &d.Kubernetes.StartTimeout }, parseDuration)},
		{"kubernetes.claims.read", many, local, func(d *draft, _, value string) error { return d.addClaim(value, false) }},
		{"kubernetes.claims.write", many, local, func(d *draft, _, value string) error { return d.addClaim(value, true) }},
	}
}

func parseContext(s string) (string, error) {
	if s == "" || text.Line(s) != s {
		return "", fmt.Errorf("%s is not the name of a context; list them with: kubectl config get-contexts", quote(s))
	}
	return s, nil
}

func parseNamespace(s string) (string, error) {
	if len(s) > maxLabelName || strings.Contains(s, ".") || checkObjectName(s) != nil {
		return "", fmt.Errorf("%s is not a namespace's name, which has at most %d small letters, digits and dashes", quote(s), maxLabelName)
	}
	return s, nil
}

func checkObjectName(s string) error {
	for part := range strings.SplitSeq(s, ".") {
		if part == "" || strings.Trim(part, "-") != part || strings.Trim(part, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || len(s) > maxObjectName {
			return fmt.Errorf("%s is not a name in Kubernetes, which has small letters, digits, dashes and dots", quote(s))
		}
	}
	return nil
}

func parseProbe(s string) (string, error) {
	at, err := netip.ParseAddrPort(s)
	if err != nil || at.Port() == 0 || at.Addr().Zone() != "" || !at.Addr().Unmap().IsGlobalUnicast() {
		return "", fmt.Errorf("%s is not an address outside the pod with a port, such as 10.96.0.10:53", quote(s))
	}
	return at.String(), nil
}

func (d *draft) addClaim(value string, writable bool) error {
	name, at, _ := strings.Cut(value, ":")
	if !path.IsAbs(at) || strings.Contains(at, ":") || text.Line(at) != at {
		return fmt.Errorf("%s is not a claim and its place, such as notes:/data", quote(value))
	}
	name = strings.ReplaceAll(name, tenantVariable, tenantInName(cmp.Or(d.caller.tenant, NoTenant)))
	if err := checkObjectName(name); err != nil {
		return err
	}
	if claim := (manifest.Claim{Name: name, Path: path.Clean(at), Writable: writable}); !slices.Contains(d.Kubernetes.Claims, claim) {
		d.Kubernetes.Claims = append(d.Kubernetes.Claims, claim)
	}
	return nil
}

// tenantInName hashes a tenant's name that Kubernetes would refuse. Claims are named after it, so it is a stored format.
func tenantInName(tenant string) string {
	if checkObjectName(tenant) == nil {
		return tenant
	}
	return fmt.Sprintf("t%.12x", sha256.Sum256([]byte(tenant)))
}

// kubernetesChange translates --kubernetes KEY=VALUE.
func kubernetesChange(setting string) ([]change, error) {
	var names []string
	for _, k := range kubernetesKeys() {
		names = append(names, strings.TrimPrefix(k.path, kubernetesKey+"."))
	}
	name, value, found := strings.Cut(setting, "=")
	if !found {
		return nil, errors.New("takes KEY=VALUE, as in namespace=sandboxes")
	}
	if !slices.Contains(names, name) {
		return nil, errors.New(unknownKey(name, names))
	}
	return []change{{kubernetesKey, strings.Split(kubernetesKey+"."+name, "."), value}}, nil
}

// readKubernetes reads the defaults at the top of the file.
func (c *Config) readKubernetes(ps *problems, top *pair) {
	if top == nil {
		return
	}
	d := newDraft(c.caller, kubernetesKey)
	d.base, d.inFile = filepath.Dir(c.File), true
	d.walk([]string{kubernetesKey}, top.value, top.key.line)
	if d.has("kubernetes.claims") {
		d.refuse("kubernetes.claims", "is a grant, so it belongs under a server")
	}
	for _, p := range slices.Concat(d.problems, d.situational) {
		ps.add(p.line, "%s", strings.TrimPrefix(p.text, kubernetesKey+"."))
	}
	c.cluster, c.secretFiles = d.Kubernetes, append(c.secretFiles, d.Origin.SecretFiles...)
	c.cluster.PullSecrets = slices.Clip(c.cluster.PullSecrets)
}

// finishKubernetes refuses keys that would have no effect. A flag may run such a server elsewhere, as baking its image does.
func (d *draft) finishKubernetes() {
	if d.Isolation == manifest.Kubernetes {
		return
	}
	d.Kubernetes = manifest.KubernetesOptions{}
	if !d.has(kubernetesKey) || d.Remote != nil || d.faulty["isolation"] {
		return
	}
	if d.given[kubernetesKey].line == 0 {
		d.refuse(kubernetesKey, "has no effect without --isolation kubernetes")
	} else if !d.has("isolation") || d.given["isolation"].line != 0 {
		d.refuse(kubernetesKey, "has no effect without isolation: kubernetes")
	}
}
