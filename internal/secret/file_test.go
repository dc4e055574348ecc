package secret

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func homeWith(t *testing.T, files ...string) dirs.Dirs {
	d := dirs.Dirs{UserHome: t.TempDir()}
	for _, name := range []string{AWSCredentials, awsConfig, Kubeconfig} {
		t.Setenv(name, "")
	}
	for ; len(files) > 0; files = files[2:] {
		testbed.WriteFile(t, filepath.Join(d.UserHome, files[0]), files[1])
	}
	return d
}

// savedForms returns a text as editors save it.
func savedForms(text string) []string {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSuffix(text, "\n"), string(wide)}
}

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "CANARY") {
		t.Errorf("got %v, want %q and no secret", err, words)
	}
}

func TestOneAWSProfile(t *testing.T) {
	const config = `[dev]
region = not-a-profile
[profile dev] ; ours
s3 =
  endpoint_url = https://nested.test
REGION = eu-west-1
ca_bundle = /a/file
aws_access_key_id = older
[profile role]
role_arn = arn:aws:iam::1:role/r
source_profile = dev
[profile sso]
sso_session = s
[default]
region = us-east-1
`
	for _, credentials := range savedForms("[dev]\n# a comment\naws_access_key_id = ID\naws_secret_access_key=a=b\n[other]\naws_session_token = CANARY\n") {
		d := homeWith(t, ".aws/config", config, ".aws/credentials", credentials)
		if got, err := awsProfile(d, "dev"); got != "aws_access_key_id=ID\naws_secret_access_key=a=b\nregion=eu-west-1\n" {
			t.Errorf("got %q, %v", got, err)
		}
		for name, words := range map[string]string{"role": "role_arn", "sso": "export-credentials", "default": "no access key", "none": "there is default, dev, other, role, sso"} {
			_, err := awsProfile(d, name)
			wantRefusal(t, err, words)
		}
	}
}

func TestAnAWSProfileWithASpaceInItsName(t *testing.T) {
	d := homeWith(t, ".aws/config", "[profile \"my team\"]\nregion = r\n", ".aws/credentials", "[my team]\naws_access_key_id = a\naws_secret_access_key = b\n")
	lines, err := awsProfile(d, "my team")
	testbed.Must(t, err)
	if credentials, config := awsFiles("my team", lines); !strings.Contains(credentials, "[my team]\naws_") || !strings.Contains(config, "[profile \"my team\"]\nregion=r\n") {
		t.Errorf("got %q and %q", credentials, config)
	}
}

func TestOneKubeContext(t *testing.T) {
	const first = `contexts:
- {name: dev, context: {cluster: c, user: u, namespace: shop}}
- {name: cloud, context: {cluster: c, user: plugin}}
- {name: broken, context: {cluster: gone}}
clusters:
- {name: c, cluster: {server: "https://c.test", certificate-authority: ca.pem}}
`
	const second = `clusters: [{name: c, cluster: {server: "https://CANARY"}}]
users:
- {name: u, user: {client-key: key.pem, client-certificate-data: Q0VSVA==, tokenFile: token}}
- {name: plugin, user: {exec: {command: aws, args: [CANARY]}}}
`
	const want = `{"apiVersion":"v1","clusters":[{"cluster":{"certificate-authority-data":"Q0E=","server":"https://c.test"},"name":"c"}],` +
		`"contexts":[{"context":{"cluster":"c","namespace":"shop","user":"u"},"name":"dev"}],"current-context":"dev","kind":"Config",` +
		`"users":[{"name":"u","user":{"client-certificate-data":"Q0VSVA==","client-key-data":"S0VZ","token":"t"}}]}` + "\n"
	for _, form := range savedForms(first) {
		d := homeWith(t, "a/config", form, "a/ca.pem", "CA", "b/config", second, "b/key.pem", "KEY", "b/token", "t\n", ".kube/config", "users: CANARY")
		_, err := kubeContext(d, "dev")
		wantRefusal(t, err, "is not a kubeconfig")
		t.Setenv(Kubeconfig, strings.Join([]string{"~/a/config", "~/missing", "~/b/config"}, string(os.PathListSeparator)))
		if got, err := kubeContext(d, "dev"); got != want {
			t.Errorf("got %s, %v", got, err)
		}
		for name, words := range map[string]string{"cloud": "plugin (exec)", "broken": "lacks", "none": "there is broken, cloud, dev"} {
			_, err := kubeContext(d, name)
			wantRefusal(t, err, words)
		}
	}
}
