package grants

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// whileRunning calls look once the script has printed a line, and returns that line.
func (w world) whileRunning(look func(), args ...string) string {
	w.Helper()
	cmd := w.Command(append([]string{"exec"}, args...)...)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	testbed.Must(w.T, cmd.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	look()
	stdin.Close()
	if err := cmd.Wait(); err != nil {
		w.Fatalf("%v\n%s", err, stderr.String())
	}
	return line + stderr.String()
}

// keepsNothing fails if a file of Bulkhead's holds the value.
func (w world) keepsNothing(value string) {
	testbed.Must(w.T, filepath.WalkDir(w.Bulkhead, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			if data, _ := os.ReadFile(path); strings.Contains(path+string(data), value) {
				w.Errorf("%s holds the secret", path)
			}
		}
		return nil
	}))
}

func TestAnExposedSecretInArgs(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		w, value := world{t, n.User(t)}, rand.Text()
		w.Env = append(w.Env, "PASSWORD="+value)
		const script = `echo "$1" >&2; echo "$1 $URL"; read end; true`
		args := []string{"--expose-secret", "PASSWORD", "--env", "URL=u:${secret:PASSWORD}@h", "--", "sh", "-c", script, "sh", "-p${secret:PASSWORD}"}
		got := w.whileRunning(func() {
			lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, file := range lines {
				if line, _ := os.ReadFile(file); strings.Contains(string(line), value) && !strings.Contains(string(line), "sh\x00-c\x00"+script+"\x00sh\x00-p"+value) {
					t.Errorf("on a command line: %q", line)
				}
			}
			w.keepsNothing(value)
		}, args...)
		testbed.Result{Stdout: got}.Want(t, 0, "-p"+value+" u:"+value+"@h\n", "-p[secret]", "ps may show")
		w.lacks(w.User.Run(append([]string{"explain", "--json"}, args...)...).Want(t, 0, "ps may show").Stdout, value)
	})
}

func TestABrokeredSecretInArgsIsItsPlaceholder(t *testing.T) {
	testbed.Binary(t)
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	w, value := world{t, n.User(t)}, "ghp_"+rand.Text()
	n.HTTPS("api.example.test:443", http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(rw, fmt.Sprint("real=", r.Header.Get("Authorization") == "Bearer "+value))
	}))
	w.Env = append(w.Env, "TOKEN="+value)
	const script = `fetch("https://api.example.test", {headers: {authorization: "Bearer " + process.argv[1]}}).then(r => r.text()).then(s => console.log(s, process.argv[1]))`
	r := w.User.Run("exec", "--secret", "TOKEN@api.example.test", "--", "node", "-e", script, "${secret:TOKEN}").Want(t, 0, "real=true ghp_")
	w.lacks(r.Stdout+r.Stderr, value, "ps may show")
	w.User.Run("exec", "--", "echo", "${secret:TOKEN}").Want(t, 2, "not one of its secrets")
}

func TestASecretAsAFile(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		w, value := world{t, n.User(t)}, rand.Text()
		content := "password: " + value + "\n\x00\xff\r\n"
		w.write(w.Dir+"/key", content)
		got := w.whileRunning(func() { w.keepsNothing(value) }, "--secret-file", "KEY=key", "--read", ".", "--", "sh", "-c",
			`! grep pass key && test "$0" = "$KEY" && find $KEY -perm 400 >&2 && head -1 $KEY | cut -c11- >&2 && sha256sum < $KEY; echo; read end; true`, "${secret:KEY}")
		testbed.Result{Stdout: got}.Want(t, 0, fmt.Sprintf("%x", sha256.Sum256([]byte(content))), "[secret]", "/.bulkhead-secrets/KEY")
		w.lacks(got, value)
	})
}

func TestOneAWSProfileAndOneKubeContext(t *testing.T) {
	w := newWorld(t)
	w.write(w.home(".aws/credentials"), "[default]\naws_access_key_id=CANARY\naws_secret_access_key=CANARY\n[dev]\naws_access_key_id = AKIADEV\naws_secret_access_key = dev/secret\n")
	w.write(w.home(".aws/config"), "[profile dev]\nregion = eu-west-1\n")
	w.write(w.home(".kube/config"), "contexts: [{name: a, context: {cluster: a, user: a}}]\nclusters: [{name: a, cluster: {server: https://a.test}}]\n"+
		"users: [{name: a, user: {token: token-of-a}}, {name: b, user: {token: CANARY}}]\n")
	r := w.sh(`cat $AWS_SHARED_CREDENTIALS_FILE $AWS_CONFIG_FILE $KUBECONFIG; cat ~/.aws/*; echo dev/secret token-of-a >&2`, "--aws-profile", "dev", "--kube-context", "a", "--read", w.home(".aws")).
		Want(t, 0, "[default]\naws_access_key_id=AKIADEV", "[profile dev]\nregion=eu-west-1", `"token":"token-of-a"`, "[secret] [secret]")
	w.lacks(r.Stdout, "CANARY")
	w.sh("true", "--aws-profile", "prod").Want(t, 2, "there is default, dev")
	w.sh("true", "--aws-profile", "dev", "--isolation", "process").Want(t, 125, "no private place in memory")
	w.sh("true", "--kube-context", "a", "--secret", "KUBECONFIG@a.test").Want(t, 2, "can't be brokered")
}

func TestTheKeyFilesOfAKubeContextAreHidden(t *testing.T) {
	w := newWorld(t)
	w.write(w.Dir+"/token", "CANARY")
	w.write(w.home("certs/key.pem"), "CANARY")
	w.write(w.home("certs/ca.pem"), "the CA")
	w.write(w.home(".kube/config"), "contexts: [{name: a, context: {cluster: a, user: a}}]\nclusters: [{name: a, cluster: {certificate-authority: ../certs/ca.pem}}]\n"+
		"users: [{name: a, user: {client-key: ../certs/key.pem, tokenFile: "+w.Dir+"/token}}]\n")
	const script = "cat token ~/certs/*; true"
	flags := []string{"--read", ".", "--read", w.home("certs")}
	w.sh(script, flags...).Want(t, 0, "CANARYthe CACANARY")
	w.lacks(w.sh(script, append(flags, "--kube-context", "a")...).Want(t, 0, "the CA").Stdout, "CANARY")
	w.Config("servers:\n  other: {command: 'true', secrets: {KUBECONFIG: {from: 'kube:a'}}}\n")
	w.lacks(w.sh(script, flags...).Want(t, 0, "the CA").Stdout, "CANARY")
}
