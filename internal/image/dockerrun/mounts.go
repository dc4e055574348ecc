package dockerrun

import (
	"encoding/csv"
	"path"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// addVolume reads SOURCE:TARGET[:OPTIONS].
func (l *Line) addVolume(flag, value string) error {
	flag += " " + value
	parts := strings.Split(value, ":")
	if len(parts) > 2 && hasDrive(value) {
		parts = append([]string{parts[0] + ":" + parts[1]}, parts[2:]...)
	}
	if len(parts) > 3 {
		return cannot(flag, "it is not SOURCE:TARGET[:ro]").Fix("for a path with a colon, use --mount")
	}
	if len(parts) == 1 || !isPath(parts[0]) {
		return notAFolder(flag)
	}
	m := manifest.Mount{Source: parts[0], Target: parts[1], Writable: true}
	if len(parts) == 3 {
		for option := range strings.SplitSeq(parts[2], ",") {
			switch option {
			case "ro":
				m.Writable = false
			case "rw", "cached", "delegated", "consistent", "rprivate":
			default:
				return cannot(flag, "its option "+shown(option)+" has no counterpart").Fix("leave that option out")
			}
		}
	}
	return l.add(flag, m)
}

// addMount reads one CSV record of KEY=VALUE.
func (l *Line) addMount(flag, value string) error {
	flag += " " + value
	records, err := csv.NewReader(strings.NewReader(value)).ReadAll()
	if err != nil || len(records) != 1 {
		return cannot(flag, "it is not a list of KEY=VALUE").Fix("write type=bind,src=SOURCE,dst=TARGET")
	}
	m, kind := manifest.Mount{Writable: true}, "volume"
	for _, field := range records[0] {
		key, v, given := strings.Cut(field, "=")
		switch key = strings.ToLower(key); key {
		case "type":
			kind = strings.ToLower(v)
		case "source", "src":
			m.Source = v
		case "target", "dst", "destination":
			m.Target = v
		case "readonly", "ro":
			on, err := strconv.ParseBool(v)
			if given && err != nil {
				return cannot(flag, key+" is not true or false").Fix("write %s alone", key)
			}
			m.Writable = given && !on
		case "consistency":
		default:
			return cannot(flag, "its option "+shown(key)+" has no counterpart").Fix("leave that option out")
		}
	}
	if kind != "bind" || m.Source == "" {
		return notAFolder(flag)
	}
	return l.add(flag, m)
}

func (l *Line) add(flag string, m manifest.Mount) error {
	if m.Target = path.Clean(m.Target); !path.IsAbs(m.Target) || m.Target == "/" {
		return cannot(flag, "its target is not a path below /").Fix("give one such as /data")
	}
	if name := path.Base(m.Source); name == "docker.sock" || name == "podman.sock" {
		return cannot(flag, "the engine's socket is control of the whole machine").Fix("leave it out: a server that needs it can't be confined")
	}
	l.Mounts = append(l.Mounts, m)
	return nil
}

func notAFolder(flag string) error {
	return cannot(flag, "only your own files and folders can be granted, not the engine's volumes").
		Fix("mount a folder, as in -v ~/data:/data, and point the server at it")
}

// isPath tells a path from the name of a volume.
func isPath(source string) bool {
	return strings.IndexAny(source, `/\.~$`) == 0 || hasDrive(source)
}

func hasDrive(s string) bool {
	return len(s) > 2 && s[1] == ':' && (s[2] == '\\' || s[2] == '/') && s[0]|0x20 >= 'a' && s[0]|0x20 <= 'z'
}
