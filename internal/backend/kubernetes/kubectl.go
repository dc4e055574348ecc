package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	// callTimeout is the deadline of a call that waits for nothing.
	callTimeout = 30 * time.Second
	// maxAnswer bounds a call's output, and each event of a watch.
	maxAnswer = 16 << 20

	codeFailed      = "cluster_failed"
	codeForbidden   = "cluster_forbidden"
	codeRefused     = "pod_refused"
	codeNoNamespace = "no_namespace"
)

// kubectl calls the client, for one namespace of one cluster.
type kubectl struct {
	path  string
	flags []string
	// place tells one cluster and namespace from another.
	place string
}

// connect fixes the context and the namespace, so that a later use-context
// can't send a pod's removal elsewhere. It only reads the kubeconfig.
func connect(ctx context.Context, options manifest.KubernetesOptions) (kubectl, error) {
	path, err := findKubectl()
	if err != nil {
		return kubectl{}, err
	}
	k := kubectl{path: path}
	k.add("--kubeconfig=", options.Kubeconfig)
	k.add("--context=", options.Context)
	k.place = os.Getenv("KUBERNETES_SERVICE_HOST")
	// In a pod without a kubeconfig, kubectl uses the service account.
	if home, _ := os.UserHomeDir(); k.place != "" && k.flags == nil && os.Getenv("KUBECONFIG") == "" && !exists(filepath.Join(home, ".kube", "config")) {
		k.add("--namespace=", options.Namespace)
		k.place += " " + options.Namespace
		return k, nil
	}
	out, err := k.output(ctx, nil, "config", "view", "--minify",
		`--output=jsonpath={.contexts[0].name}{"\n"}{.contexts[0].context.namespace}{"\n"}{.clusters[0].cluster.server}`)
	lines := strings.Split(string(out), "\n")
	if err != nil || len(lines) != 3 {
		return k, fault.NoSandbox("no_cluster", "kubectl has no cluster to use: %s", fault.From(cmp.Or(err, errors.New("it names no context"))).Reason).
			Fix("set kubernetes.kubeconfig and kubernetes.context, or KUBECONFIG")
	}
	if options.Context == "" {
		k.add("--context=", lines[0])
	}
	namespace := cmp.Or(options.Namespace, lines[1], "default")
	k.add("--namespace=", namespace)
	k.place = lines[2] + " " + namespace
	return k, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (k *kubectl) add(flag, value string) {
	if value != "" {
		k.flags = append(k.flags, flag+value)
	}
}

// command prepares a call that ends with ctx. A kuberc file could add flags to it, so none is read.
func (k kubectl) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, k.path, slices.Concat(k.flags, args)...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), "KUBERC=off"), time.Second
	return cmd
}

// output makes a call that may take callTimeout.
func (k kubectl) output(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	return k.outputOf(ctx, func(cmd *exec.Cmd) { cmd.Stdin = bytes.NewReader(input) }, args...)
}

func (k kubectl) outputOf(ctx context.Context, adjust func(*exec.Cmd), args ...string) ([]byte, error) {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var stderr bounded.Tail
	cmd := k.command(limited, args...)
	cmd.Stderr = &stderr
	adjust(cmd)
	out, err := bounded.Output(cmd, maxAnswer)
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case limited.Err() != nil:
		return nil, failure("the cluster gave no answer in time")
	case errors.Is(err, bounded.ErrTooLarge):
		return nil, unreadable(err)
	}
	return nil, failure(cmp.Or(lastWords(stderr.String()), err.Error()))
}

// get reads an object or a list.
func (k kubectl) get(ctx context.Context, into any, args ...string) error {
	out, err := k.output(ctx, nil, slices.Concat([]string{"get", "--output=json"}, args)...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(out, into); err != nil {
		return unreadable(err)
	}
	return nil
}

// lastWords leaves out kubectl's warnings and its log, which repeats a failure several times.
func lastWords(stderr string) string {
	var kept []string
	for line := range strings.Lines(stderr) {
		if isLog := len(line) > 5 && strings.Trim(line[1:5], "0123456789") == ""; !isLog && !strings.HasPrefix(line, "Warning:") {
			kept = append(kept, line)
		}
	}
	return oneLine(strings.Replace(strings.Join(kept, " "), `error when creating "STDIN": `, "", 1))
}

// oneLine makes the cluster's words safe to show.
func oneLine(words string) string {
	return text.Line(text.Cut(strings.Join(strings.Fields(words), " "), 700))
}

// failure sorts kubectl's words by their remedy.
func failure(words string) *fault.Error {
	switch has := func(s string) bool { return strings.Contains(words, s) }; {
	case has("is forbidden: User"):
		return fault.NoSandbox(codeForbidden, "kubectl: %s", words).Fix("bind this account to the Role of deploy/base/sandboxes.yaml, in that namespace")
	case has("violates PodSecurity") && has("NET_ADMIN"):
		return fault.NoSandbox(codeRefused, "the cluster refused the pod: %s", words).
			Fix("kubernetes.fence: init-container needs a namespace labelled pod-security.kubernetes.io/enforce=privileged; see deploy/init-container")
	case has("(Forbidden)") || has("denied") && has("admission") || has("is invalid") || has("(Invalid)"):
		return fault.NoSandbox(codeRefused, "the cluster refused the pod: %s", words).Fix("change the server's settings, or the namespace's quota or policy")
	case has("(NotFound)") && has("namespaces"):
		return fault.NoSandbox(codeNoNamespace, "kubectl: %s", words).Fix("create it, or name another in kubernetes.namespace")
	}
	return fault.NoSandbox(codeFailed, "kubectl: %s", words).Fix("check that the cluster answers: kubectl get pods")
}

func unreadable(err error) error {
	return fault.NoSandbox(codeFailed, "kubectl's answer can't be read: %w", err).Fix("check that it suits the cluster: kubectl version")
}
