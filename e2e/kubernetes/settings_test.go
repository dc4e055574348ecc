package kubernetes

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// offline is a user whose kubectl must never be called.
func offline(t *testing.T) *testbed.User {
	if runtime.GOOS == "windows" {
		t.Skip("its kubectl is a shell script")
	}
	t.Parallel()
	u := testbed.NewUser(t)
	testbed.Must(t, os.Chmod(testbed.WriteFile(t, u.Home+"/bin/kubectl", "#!/bin/sh\n: >"+u.Home+"/called; exit 1\n"), 0o755))
	u.Env = append(u.Env, "PATH="+u.Home+"/bin", "BULKHEAD_GUEST_IMAGE=example.test/bulkhead:1")
	t.Cleanup(func() {
		if _, err := os.Stat(u.Home + "/called"); err == nil {
			t.Error("kubectl was called")
		}
	})
	return u
}

func TestWhatNoPodCanHaveIsRefusedBeforeAClusterIsAsked(t *testing.T) {
	u := offline(t)
	for line, cause := range map[string]string{
		"--write . -- sh":                               "kubernetes.claims.read or .write",
		"--network direct -- sh":                        "can't enforce network.mode: direct",
		"--pids 9 --kubernetes claims.write=a:/a -- sh": "can't enforce limits.pids",
		"--image alpine":                                "can't read the entry point of alpine",
		"--name s -- npx -y pkg@1.0.0 argument":         "bulkhead install --isolation container --name s -- npx -y pkg@1.0.0\n",
		"-- uvx pkg":                                    "a pod installs nothing, so pkg must be in its image",
	} {
		for _, command := range []string{"exec", "explain"} {
			u.Run(strings.Fields(command+" --isolation kubernetes "+line)...).Want(t, 125, cause)
		}
	}
	u.Env = append(u.Env, "PATH="+u.Home)
	u.Run("exec", "--isolation=kubernetes", "--", "sh").Want(t, 125, "needs kubectl")
	u.Env = append(u.Env, "BULKHEAD_GUEST_IMAGE=")
	u.Run("exec", "--isolation=kubernetes", "--", "sh").Want(t, 125, "needs Bulkhead's own image")
}

func TestBadSettingsAreNamed(t *testing.T) {
	u := offline(t)
	for setting, cause := range map[string]string{
		"namespace": "takes KEY=VALUE", "namespce=a": "namespace", "namespace=--all": "is not a namespace's name", "fence=none": "network-policy, init-container",
		"probe=127.0.0.1:80": "not an address outside the pod", "probe=example.test:80": "not an address", "runtime_class=a/b": "is not a name in Kubernetes",
		"claims.read=a": "such as notes:/data", "claims.read=a:/tmp/a": "overlaps", "claims.read=a:/.bulkhead": "overlaps", "claims.write=a:/etc": "overlaps", "claims.write=a:/a/..": "overlaps",
	} {
		u.Run("exec", "--isolation=kubernetes", "--kubernetes", setting, "--", "sh").Want(t, 2, cause)
	}
	u.Run("exec", "--kubernetes", "runtime_class=kata", "--", "sh").Want(t, 2, "has no effect without --isolation kubernetes")
	u.Config("kubernetes:\n  fence: none\n  claims: {read: [\"a:/a\"]}\nservers:\n  s:\n    command: sh\n    kubernetes: {runtime_class: kata}\n")
	u.Run("explain", "s").Want(t, 2, `:2: kubernetes.fence: "none"`, ":3: kubernetes.claims: is a grant", ":7: s.kubernetes: has no effect without isolation: kubernetes")
}

func TestExplainDescribesThePod(t *testing.T) {
	u := offline(t)
	u.Config(`kubernetes: {namespace: all, context: work}
servers:
  local: {command: /bin/sh}
  s:
    isolation: kubernetes
    image: example.test/files:1
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem", /data]
    limits: {memory: 64m}
    kubernetes: {namespace: own, runtime_class: gvisor, claims: {write: ["notes-${tenant}:/data"], read: ["manuals:/manuals"]}}
`)
	u.Run("explain", "s").Want(t, 0, "in the namespace own of the context work, under the RuntimeClass gvisor", "deny-all NetworkPolicy",
		"reads        the claim manuals, at /manuals", "writes       the claim notes-t", "in the image example.test/files:1", "example.test/bulkhead:1")
	if out := u.Run("explain", "local", "--isolation=process").Want(t, 0).Stdout; strings.Contains(out, "pod") {
		t.Error(out)
	}
}

func TestANamedKubeconfigIsHiddenFromOtherServers(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs the native sandbox")
	}
	u := offline(t)
	for _, name := range []string{"for-all", "for-one", "plain"} {
		testbed.WriteFile(t, u.Dir+"/"+name, "in "+name)
	}
	u.Config("kubernetes: {kubeconfig: " + u.Dir + "/for-all}\nservers:\n  s: {isolation: kubernetes, command: sh, kubernetes: {kubeconfig: " + u.Dir + "/for-one}}\n")
	if out := u.Run("exec", "--read", ".", "--", "/bin/cat", "for-all", "for-one", "plain"); out.Stdout != "in plain" {
		t.Errorf("%+v", out)
	}
}
