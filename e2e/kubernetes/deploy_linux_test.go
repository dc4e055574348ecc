//go:build full

package kubernetes

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const sandboxes = "bulkhead-sandboxes"

// worker is an MCP server whose tool reports progress, waits for a file, and says who it is.
const worker = `require("readline").createInterface({input: process.stdin}).on("line", line => {
  const m = JSON.parse(line), send = rest => console.log(JSON.stringify({jsonrpc: "2.0", ...rest})), reply = result => send({id: m.id, result});
  if (m.method == "initialize") reply({protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "w", version: "1"}});
  else if (m.method == "tools/list") reply({tools: [{name: "work", inputSchema: {type: "object"}}]});
  else if (m.method == "tools/call") {
    send({method: "notifications/progress", params: {progressToken: m.params._meta.progressToken, progress: 1}});
    const wait = () => require("fs").existsSync(m.params.arguments.until) ? reply({content: [{type: "text", text: "done as " + process.getuid()}]}) : setTimeout(wait, 50);
    wait();
  } else if (m.id !== undefined) send({id: m.id, error: {code: -32601, message: "no"}});
})`

// overlay is what a user writes: the image, and unless it keeps the shipped configs, a tenant for each replica.
func (w *world) overlay(of string, tenants ...string) string {
	dir := w.TempDir()
	base, err := filepath.Rel(dir, filepath.Join(testbed.Root(w), "deploy", of))
	testbed.Must(w, err)
	name, tag, _ := strings.Cut(testbed.GuestImage, ":")
	text := fmt.Sprintf("resources: [%s]\nimages: [{name: bulkhead.invalid/bulkhead, newName: %s, newTag: %s}]\n", base, name, tag)
	if tenants != nil {
		text += "configMapGenerator: [{name: bulkhead, namespace: bulkhead, behavior: replace, files: [bulkhead-0.yaml, bulkhead-1.yaml]}]\n"
	}
	testbed.WriteFile(w, dir+"/kustomization.yaml", text)
	script, _ := json.Marshal(worker)
	for i, tenant := range tenants {
		testbed.WriteFile(w, fmt.Sprintf("%s/bulkhead-%d.yaml", dir, i), fmt.Sprintf(`version: 1
kubernetes: {namespace: %s, fence: init-container}
servers:
  worker: {isolation: kubernetes, image: %s, command: node, args: [-e, %s]}
  by-policy: {isolation: kubernetes, image: %[2]s, command: node, args: [-e, %[3]s], kubernetes: {fence: network-policy}}
  code: {isolation: kubernetes, image: %[2]s, builtin: code}
profiles: {staff: [worker, by-policy, code]}
tenants: {%[4]s: {profile: staff, tokens: {main: "sha256:%[5]x"}}}
`, sandboxes, testbed.PodImage, script, tenant, sha256.Sum256([]byte(tokenOf(tenant)))))
	}
	return dir
}

func tokenOf(tenant string) string { return "a-token-that-is-long-enough-for-" + tenant }

// replica is a client of one gateway's pod, which calls it by its name in the cluster.
type replica struct {
	*world
	name, token, session string
	client               *http.Client
}

func (w *world) replica(name, tenant string) *replica {
	address := w.cluster.Run(w, "get", "pod", name, "--namespace=bulkhead", "--output=jsonpath={.status.podIP}") + ":8080"
	return &replica{world: w, name: name, token: tokenOf(tenant), client: &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (conn net.Conn, err error) {
			err = w.cluster.OnNode(w, func() error { conn, err = net.Dial("tcp", address); return err })
			return conn, err
		},
	}}}
}

// post calls begun once the answer's first bytes are there.
func (r *replica) post(message string, begun func()) (status int, body string) {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, "http://"+r.name+".bulkhead.bulkhead.svc:8080/mcp", strings.NewReader(message))
	testbed.Must(r, err)
	request.Header = http.Header{"Authorization": {"Bearer " + r.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if r.session != "" {
		request.Header.Set("Mcp-Session-Id", r.session)
	}
	response, err := r.client.Do(request)
	testbed.Must(r, err)
	defer response.Body.Close()
	if id := response.Header.Get("Mcp-Session-Id"); id != "" {
		r.session = id
	}
	first, _ := io.ReadAll(io.LimitReader(response.Body, 100))
	begun()
	rest, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(first) + string(rest)
}

func (r *replica) probe(path string) int {
	r.Helper()
	response, err := r.client.Get("http://" + r.name + ":8080" + path)
	testbed.Must(r, err)
	response.Body.Close()
	return response.StatusCode
}

func (r *replica) work(server, until string, begun func()) string {
	r.Helper()
	_, body := r.post(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s__work","arguments":{"until":%q},"_meta":{"progressToken":"p"}}}`, server, until), begun)
	return body
}

func TestTheShippedManifestsRunAGatewayThatStartsPods(t *testing.T) {
	w := newWorld(t)
	for _, config := range []string{"bulkhead-0.yaml", "bulkhead-1.yaml"} {
		w.User.Run("explain", "code", "--config", filepath.Join(testbed.Root(t), "deploy", "base", config)).Want(t, 0, "the namespace "+sandboxes)
		w.volume("bulkhead", "state-"+strings.TrimSuffix(config, ".yaml"))
	}
	w.cluster.Run(t, "apply", "--server-side", "--kustomize", w.overlay("init-container", "ann", "bob"))
	w.cluster.Run(t, "apply", "--server-side", "--dry-run=server", "--kustomize", w.overlay("base"))
	t.Cleanup(func() {
		for _, query := range []string{"get events", "logs --selector=app.kubernetes.io/name=bulkhead --tail=40"} {
			if t.Failed() {
				t.Log(testbed.Finish(t, w.cluster.Command(strings.Fields(query+" --namespace=bulkhead")...)).Stdout)
			}
		}
	})
	w.cluster.Run(t, "rollout", "status", "statefulset/bulkhead", "--namespace=bulkhead", "--timeout=3m")
	w.checkAccount()
	w.police(sandboxes)

	nothing := func() {}
	for tenant, known := range map[string]bool{"ann": false, "bob": true} {
		status, body := w.replica("bulkhead-1", tenant).post(`{"jsonrpc":"2.0","id":2,"method":"ping"}`, nothing)
		if (status != http.StatusUnauthorized) != known {
			t.Errorf("%s at the second replica: %d %s", tenant, status, body)
		}
	}
	ann := w.replica("bulkhead-0", "ann")
	ann.post(testbed.Initialize, nothing)
	ann.post(testbed.Initialized, nothing)
	if result := ann.work("worker", "/", nothing); !strings.Contains(result, "done as 65534") {
		t.Fatal(result)
	}
	// This takes the shipped policy, and every right that the default fence needs.
	if result := ann.work("by-policy", "/", nothing); !strings.Contains(result, "done as") {
		t.Errorf("behind the policy: %s", result)
	}
	const code = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"code__execute_code","arguments":{"language":"shell","code":"id -u","timeoutMs":60000}}}`
	if _, result := ann.post(code, nothing); !strings.Contains(result, `"stdout":"10001\n"`) {
		t.Errorf("code gave %s", result)
	}

	pod := w.onlyPod(sandboxes, "worker")
	w.cluster.Run(t, "delete", pod, "--namespace", sandboxes)
	if result := ann.work("worker", "/", nothing); !strings.Contains(result, "done as") || w.onlyPod(sandboxes, "worker") == pod {
		t.Errorf("after its pod was deleted: %s", result)
	}

	scaleDown := func() {
		w.cluster.Run(t, "scale", "statefulset/bulkhead", "--namespace=bulkhead", "--replicas=0")
		testbed.Eventually(t, "the gateway drains", func() bool {
			status, _ := ann.post(`{"jsonrpc":"2.0","id":2,"method":"ping"}`, nothing)
			return status == http.StatusServiceUnavailable
		})
		if status := ann.probe("/readyz"); status != http.StatusServiceUnavailable {
			t.Errorf("/readyz gives %d during the drain", status)
		}
		if status := ann.probe("/healthz"); status != http.StatusOK {
			t.Errorf("/healthz gives %d during the drain", status)
		}
		w.inside(sandboxes, w.onlyPod(sandboxes, "worker"), "touch", "/tmp/go").Want(t, 0)
	}
	if result := ann.work("worker", "/tmp/go", scaleDown); !strings.Contains(result, "done as") {
		t.Errorf("a call that ran at SIGTERM gave %s", result)
	}
	for _, server := range []string{"worker", "by-policy", "code"} {
		w.awaitNoPods(sandboxes, server)
	}
}

// checkAccount shows what the gateway's account can't do.
func (w *world) checkAccount() {
	const account = "--as=system:serviceaccount:bulkhead:bulkhead"
	for _, right := range []string{"get secrets --namespace=bulkhead", "create pods --namespace=bulkhead", "get secrets --namespace=" + sandboxes, "create networkpolicies --namespace=" + sandboxes} {
		testbed.Finish(w, w.cluster.Command(append([]string{"auth", "can-i", account}, strings.Fields(right)...)...)).Want(w, 1, "no")
	}
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {automountServiceAccountToken: false, hostPID: false, volumes: [{name: v, emptyDir: {}}], containers: [{name: c, image: i,
  securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: []}, seccompProfile: {type: RuntimeDefault}}}]}}`
	create := func(pod string) testbed.Result {
		cmd := w.cluster.Command("create", account, "--namespace", sandboxes, "--dry-run=server", "--validate=false", "--filename=-")
		cmd.Stdin = strings.NewReader(pod)
		return testbed.Finish(w, cmd)
	}
	create(pod).Want(w, 0)
	for from, to := range map[string]string{"hostPID: false": "hostPID: true", "emptyDir: {}": "hostPath: {path: /srv}", "add: []": "add: [NET_ADMIN]", "allowPrivilegeEscalation: false": "privileged: true",
		"image: i": "image: i, readinessProbe: {tcpSocket: {port: 80}}"} {
		create(strings.Replace(pod, from, to, 1)).Want(w, 1, "ValidatingAdmissionPolicy")
	}
}
