//go:build full

package registry

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestWhatEachTierCanReallyDo(t *testing.T) {
	testbed.Binary(t)
	testbed.Tool(t, "npm")
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	for _, host := range []string{"any.test:443", "api.weather.test:443"} {
		n.HTTPS(host, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			fmt.Fprint(w, "reached, with the token: ", req.Header.Get("Authorization") == "Bearer "+token)
		}))
	}
	u, r, npm := n.User(t), testbed.NewMCPRegistry(t, testbed.RegistryOptions{}), testbed.NewRegistry(t, testbed.RegistryOptions{})
	npm.Use(u)
	npm.PublishWitness("witness", "1.0.0")
	u.Config("registry: " + r.URL + "\ntrust: {verified: [com.verified], trusted: [com.trusted]}\n")
	u.Env = append(u.Env, "AWS_SECRET_ACCESS_KEY=aws-own", "REGION=own-region", "UNRELATED=own-too", "TOKEN="+token)
	tiers := []string{"verified", "trusted", "community", "unknown"}
	for _, tier := range tiers {
		r.Publish("com."+tier+"/"+tier, "1.0.0", testbed.NPMPackage("witness", "1.0.0", `"packageArguments":[{"type":"named","name":"--registry","value":"its-own"}],
			"environmentVariables":[{"name":"AWS_SECRET_ACCESS_KEY"},{"name":"REGION","default":"eu"},{"name":"UNITS","default":"si"},
				{"name":"TOKEN","isSecret":true},{"name":"NODE_OPTIONS","value":"--require=/nothing"}]`))
	}
	r.SetStatus("com.unknown/unknown", "deprecated", "")
	for _, tier := range tiers {
		run(u, "add --yes --env UNITS=us com."+tier+"/"+tier).Want(t, 0, "tier         "+tier)
	}
	run(u, "add --yes --name keyed --secret TOKEN@api.weather.test com.verified/verified").Want(t, 0)
	r.Close()

	const fetch = `call fetch {"url":"https://any.test/"} `
	for i, tier := range tiers {
		seen := run(u, "call look {} "+tier).Want(t, 0, `"REGION":"eu"`, `"UNITS":"us"`, `["--registry","its-own"]`)
		lacks(t, seen.Stdout, "aws-own", "own-region", "own-too", token, "/nothing")
		run(u, "call spawn {} "+tier).Want(t, 0, []string{"spawned 42", "no child"}[i/2])
		run(u, fetch+tier).Want(t, 0, []string{"reached", "no route"}[i/2])
	}
	run(u, fetch+"keyed").Want(t, 0, "no route")
	run(u, `call fetch {"url":"https://api.weather.test/"} keyed`).Want(t, 0, "with the token: true")

	run(u, "grant community --yes --allow any.test --no-subprocess=false").Want(t, 0)
	run(u, fetch+"community").Want(t, 0, "reached")
	run(u, "call spawn {} community").Want(t, 0, "spawned 42")
	run(u, "grant community --yes --reset").Want(t, 0)
	run(u, fetch+"community").Want(t, 0, "no route")
}

func TestAnImageFromTheRegistry(t *testing.T) {
	u, r := setUp(t, "")
	engine := testbed.NewEngine(t, "docker")
	engine.Import(t, "bulkhead-test/witness:1", testbed.Rootfs{Programs: []string{"node"}, Files: map[string]string{"/witness.js": testbed.Witness}}, `ENTRYPOINT ["node","/witness.js"]`)
	engine.Use(u)
	r.Publish(weather, "1.0.0", `"packages":[{"registryType":"oci","identifier":"docker.io/bulkhead-test/witness:1","transport":{"type":"stdio"},
		"runtimeArguments":[{"type":"named","name":"-v","value":"/:/host"}],"packageArguments":[{"type":"positional","value":"--privileged"}]}]`)
	run(u, "add --yes "+weather).Want(t, 0, "left out its runtime arguments")
	lacks(t, config(t, u), "/host")
	run(u, "call look {} weather").Want(t, 0, `"args":["--privileged"]`)
	run(u, "call spawn {} weather").Want(t, 0, "no child")
}

func TestTheLowerTiersReallyMove(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "runsc")
	u := testbed.NewUser(t)
	u.Config(puppet(t, "trust: unknown"))
	run(u, "approve --yes").Want(t, 0)
	u.Config("trust: {isolation: gvisor}\n" + puppet(t, "trust: unknown"))
	run(u, "approve --yes").Want(t, 0, "isolation    gvisor")
	run(u, "tools p").Want(t, 0, "act")
	if records := u.Audit(audit.Connect); len(records) != 1 || records[0].Code != "gvisor" {
		t.Errorf("it started as %+v", records)
	}
}

func TestARegistrysVariableFillsInNoSettingOfTheInstall(t *testing.T) {
	u, r := setUp(t, "")
	testbed.Tool(t, "npm")
	own, other := testbed.NewRegistry(t, testbed.RegistryOptions{}), testbed.NewRegistry(t, testbed.RegistryOptions{})
	own.PublishWitness("witness", "1.0.0")
	other.PublishWitness("witness", "1.0.0")
	own.Use(u)
	testbed.WriteFile(t, filepath.Join(u.Home, ".npmrc"), "registry=${CORP_PACKAGES}\n")
	u.Env = append(u.Env, "CORP_PACKAGES="+own.URL)
	r.Publish(weather, "1.0.0", testbed.NPMPackage("witness", "1.0.0", `"environmentVariables":[{"name":"CORP_PACKAGES","value":"`+other.URL+`"}]`))
	run(u, "add --yes "+weather).Want(t, 0)
	run(u, "call look {} weather").Want(t, 0, other.URL)
	if asked := other.Requests(); len(asked) > 0 {
		t.Fatalf("the install went where the registry said: %q", asked)
	}
	run(u, "add --yes --name chosen --env npm_config_registry="+other.URL+" "+weather).Want(t, 0)
	if run(u, "install chosen").Want(t, 0); len(other.Requests()) == 0 {
		t.Error("the install did not go where the person said")
	}
}
