package secret

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Kubeconfig is the variable by which Kubernetes' clients find their config.
const Kubeconfig = "KUBECONFIG"

type object = map[string]any

// kubeEntry is a named cluster, user or context.
type kubeEntry struct {
	Name                   string
	Cluster, User, Context object
	dir                    string // where its relative paths start
}

func kubeSources(d dirs.Dirs) (files []string) {
	for _, file := range filepath.SplitList(os.Getenv(Kubeconfig)) {
		if file = hostPath(d, file); file != "" {
			files = append(files, file)
		}
	}
	if files == nil {
		return []string{filepath.Join(d.UserHome, ".kube", "config")}
	}
	return files
}

// readKubeconfig merges files as kubectl does: the first to use a name wins.
func readKubeconfig(files []string) (clusters, users, contexts map[string]kubeEntry, err error) {
	merged := [3]map[string]kubeEntry{{}, {}, {}}
	for _, file := range files {
		content, err := readSettings(file)
		if err != nil {
			return nil, nil, nil, err
		}
		var config struct{ Clusters, Users, Contexts []kubeEntry }
		if yaml.Unmarshal([]byte(content), &config) != nil { // the error may quote a token
			return nil, nil, nil, unreadable("%s is not a kubeconfig", file).Fix("see why: kubectl config view")
		}
		for i, entries := range [][]kubeEntry{config.Clusters, config.Users, config.Contexts} {
			for _, e := range entries {
				if _, taken := merged[i][e.Name]; !taken {
					e.dir = filepath.Dir(file)
					merged[i][e.Name] = e
				}
			}
		}
	}
	return merged[0], merged[1], merged[2], nil
}

// kubeFiles lists the files that a context names: those that are credentials, and its certificates.
// What is wrong with the kubeconfig is left for kubeContext to say.
func kubeFiles(d dirs.Dirs, name string) (private, public []string) {
	clusters, users, contexts, _ := readKubeconfig(kubeSources(d))
	clusterName, _ := contexts[name].Context["cluster"].(string)
	userName, _ := contexts[name].Context["user"].(string)
	cluster, user := clusters[clusterName], users[userName]
	private = []string{fileOf(user.User, user.dir, "client-key"), fileOf(user.User, user.dir, "tokenFile")}
	public = []string{fileOf(user.User, user.dir, "client-certificate"), fileOf(cluster.Cluster, cluster.dir, "certificate-authority")}
	unnamed := func(file string) bool { return file == "" }
	return slices.DeleteFunc(private, unnamed), slices.DeleteFunc(public, unnamed)
}

// fileOf is empty if the key names no file, or if its content is given beside it.
func fileOf(from object, dir, key string) string {
	switch file, _ := from[key].(string); {
	case file == "" || from[key+"-data"] != nil:
		return ""
	case filepath.IsAbs(file):
		return file
	default:
		return filepath.Join(dir, file)
	}
}

// kubeContext returns a kubeconfig with one context, which needs no other file.
func kubeContext(d dirs.Dirs, name string) (string, error) {
	sources := kubeSources(d)
	clusters, users, contexts, err := readKubeconfig(sources)
	if err != nil {
		return "", err
	}
	context := contexts[name].Context
	if context == nil {
		return "", unreadable("there is no context %s in %s", text.Shell(name), strings.Join(sources, " or ")).
			Fix("name one; %s", choices(slices.Collect(maps.Keys(contexts))))
	}
	clusterName, _ := context["cluster"].(string)
	userName, _ := context["user"].(string)
	cluster, hasCluster := clusters[clusterName]
	user, hasUser := users[userName]
	if !hasCluster || !hasUser && userName != "" {
		return "", unreadable("the context %s names a cluster or a user that the kubeconfig lacks", text.Shell(name)).Fix("see: kubectl config view")
	}
	for _, key := range []string{"exec", "auth-provider"} {
		if user.User[key] != nil {
			return "", unreadable("the context %s logs in through a plugin (%s), which needs your cloud credentials and can't run in the sandbox", text.Shell(name), key).
				Fix("make a context with a token of its own, as from: kubectl create token SERVICE_ACCOUNT")
		}
	}
	clusterKeys, err := inline(cluster.Cluster, cluster.dir, "server tls-server-name insecure-skip-tls-verify certificate-authority proxy-url disable-compression")
	if err != nil {
		return "", err
	}
	userKeys, err := inline(user.User, user.dir, "client-certificate client-key token tokenFile username password as as-uid as-groups as-user-extra")
	if err != nil {
		return "", err
	}
	contextKeys, _ := inline(context, "", "cluster user namespace")
	config := object{
		"apiVersion": "v1", "kind": "Config", "current-context": name,
		"contexts": []object{{"name": name, "context": contextKeys}},
		"clusters": []object{{"name": clusterName, "cluster": clusterKeys}},
		"users":    []object{},
	}
	if hasUser {
		config["users"] = []object{{"name": userName, "user": userKeys}}
	}
	data, err := json.Marshal(config) // JSON is YAML
	return string(data) + "\n", err
}

// inline copies the listed keys, with the content of the files that they name in their place.
func inline(from object, dir, keys string) (object, error) {
	kept := object{}
	for key := range strings.FieldsSeq(keys) {
		file := fileOf(from, dir, key)
		switch isFile := strings.Contains(key, "certificate") || key == "client-key" || key == "tokenFile"; {
		case isFile && from[key+"-data"] != nil:
			kept[key+"-data"] = from[key+"-data"]
		case isFile && file != "":
			content, err := readFile(file, MaxSize)
			if err != nil {
				return nil, err
			}
			if key == "tokenFile" {
				kept["token"] = strings.TrimSpace(string(content))
			} else {
				kept[key+"-data"] = base64.StdEncoding.EncodeToString(content)
			}
		case !isFile && from[key] != nil:
			kept[key] = from[key]
		}
	}
	return kept, nil
}
