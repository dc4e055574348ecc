package secret

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/text"
)

// AWSCredentials is the variable by which AWS's tools find their keys.
const AWSCredentials = "AWS_SHARED_CREDENTIALS_FILE"

const awsConfig = "AWS_CONFIG_FILE"

// Of a profile, only these are handed over. The rest names files and programs of the host's.
const (
	awsKeys     = "aws_access_key_id aws_secret_access_key aws_session_token"
	awsSettings = "region output endpoint_url retry_mode max_attempts sts_regional_endpoints use_fips_endpoint use_dualstack_endpoint"
)

// awsSources lists the config, and then the file of credentials, which wins.
func awsSources(d dirs.Dirs) (files []string) {
	for _, source := range [][2]string{{awsConfig, "config"}, {AWSCredentials, "credentials"}} {
		file := hostPath(d, os.Getenv(source[0]))
		if file == "" {
			file = filepath.Join(d.UserHome, ".aws", source[1])
		}
		files = append(files, file)
	}
	return files
}

// hostPath is empty for a relative path, which a cloned repository could supply.
func hostPath(d dirs.Dirs, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(d.UserHome, rest)
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return path
}

// awsProfile returns one profile's lines.
func awsProfile(d dirs.Dirs, name string) (string, error) {
	profiles, sources := map[string]map[string]string{}, awsSources(d)
	for i, file := range sources {
		content, err := readSettings(file)
		if err != nil {
			return "", err
		}
		readProfiles(profiles, content, i == 0)
	}
	profile := profiles[name]
	if profile == nil {
		return "", unreadable("there is no AWS profile %s in %s", text.Shell(name), strings.Join(sources, " or ")).
			Fix("name one; %s", choices(slices.Collect(maps.Keys(profiles))))
	}
	hasKeys := profile["aws_access_key_id"] != "" && profile["aws_secret_access_key"] != ""
	for _, key := range []string{"role_arn", "sso_session", "sso_start_url", "credential_process"} {
		if profile[key] != "" && (!hasKeys || key == "role_arn") {
			return "", unreadable("the AWS profile %s gets its keys through %s, which needs more of yours than that profile", text.Shell(name), key).
				Fix("put the keys that this prints in a profile of their own: %s", text.Shell("aws", "configure", "export-credentials", "--profile", name))
		}
	}
	if !hasKeys {
		return "", unreadable("the AWS profile %s has no access key", text.Shell(name)).Fix("give it one: %s", text.Shell("aws", "configure", "--profile", name))
	}
	var lines strings.Builder
	for key := range strings.FieldsSeq(awsKeys + " " + awsSettings) {
		if profile[key] != "" {
			lines.WriteString(key + "=" + profile[key] + "\n")
		}
	}
	return lines.String(), nil
}

// readProfiles adds a file's profiles. In the config, all but the default are headed [profile NAME].
func readProfiles(profiles map[string]map[string]string, content string, isConfig bool) {
	var profile map[string]string
	nestedBelow := -1
	for line := range strings.Lines(content) {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || line[0] == ';' || nestedBelow >= 0 && indent > nestedBelow {
			continue
		}
		nestedBelow = -1
		if header, ok := strings.CutPrefix(line, "["); ok {
			header, _, _ = strings.Cut(header, "]")
			name, prefixed := strings.TrimSpace(header), false
			if isConfig {
				name, prefixed = strings.CutPrefix(name, "profile ")
			}
			if profile, name = nil, strings.Trim(name, " \t\"'"); prefixed || !isConfig || name == "default" {
				if profiles[name] == nil {
					profiles[name] = map[string]string{}
				}
				profile = profiles[name]
			}
		} else if i := strings.IndexAny(line, "=:"); i > 0 && profile != nil {
			if value := strings.TrimSpace(line[i+1:]); value == "" {
				nestedBelow = indent // one service's settings follow
			} else {
				profile[strings.ToLower(strings.TrimSpace(line[:i]))] = value
			}
		}
	}
}

// awsFiles offers the profile by its name and as the default, so that it is found with or without AWS_PROFILE.
func awsFiles(name, lines string) (credentials, config string) {
	for line := range strings.Lines(lines) {
		if strings.HasPrefix(line, "aws_") {
			credentials += line
		} else {
			config += line
		}
	}
	if name == "default" {
		return "[default]\n" + credentials, "[default]\n" + config
	}
	quoted := name
	if strings.ContainsAny(name, " \t") { // AWS's tools split a config's heading as a shell would
		quoted = `"` + name + `"`
	}
	return "[default]\n" + credentials + "[" + name + "]\n" + credentials, "[default]\n" + config + "[profile " + quoted + "]\n" + config
}
