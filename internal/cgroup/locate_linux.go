package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// unified stands for cgroup v2 where a v1 controller would be named.
const unified = ""

// position is where a process is in each hierarchy.
type position struct {
	paths  map[string]string // by controller
	mounts string            // the text of mountinfo
}

// place is a cgroup's folder, and the highest folder of its mount.
type place struct{ dir, top string }

func locate() (position, error) {
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return position{}, err
	}
	return position{mounts: string(mounts)}.of("self")
}

// of is the position of another process, as seen through the same mounts.
func (p position) of(pid string) (position, error) {
	list, err := os.ReadFile("/proc/" + pid + "/cgroup")
	p.paths = parsePaths(string(list))
	return p, err
}

func parsePaths(list string) map[string]string {
	paths := map[string]string{}
	for line := range strings.SplitSeq(list, "\n") {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				paths[controller] = fields[2]
			}
		}
	}
	return paths
}

// onV1 reports whether v1 has taken the controllers, as on a hybrid machine.
func (p position) onV1() bool { return p.paths["memory"] != "" || p.paths["pids"] != "" }

// find returns the folder of the process's cgroup. A container may have only a
// part of the hierarchy mounted, and a later mount may cover an earlier one.
func (p position) find(controller string) (place, error) {
	path := p.paths[controller]
	for _, line := range slices.Backward(strings.Split(p.mounts, "\n")) {
		mount, source, ok := strings.Cut(line, " - cgroup")
		if !ok {
			continue
		}
		fields, options := strings.Split(mount, " "), strings.Split(source[strings.LastIndexByte(source, ' ')+1:], ",")
		isV2 := strings.HasPrefix(source, "2 ")
		if len(fields) < 5 || isV2 != (controller == unified) || !isV2 && !slices.Contains(options, controller) {
			continue
		}
		root, top := unescape(fields[3]), unescape(fields[4])
		// A path outside the cgroup namespace starts with "/..", and must not be cleaned.
		if rest, ok := strings.CutPrefix(path+"/", strings.TrimSuffix(root, "/")+"/"); ok && path != "" && !strings.HasPrefix(rest, "../") {
			return place{dir: filepath.Join(top, rest), top: top}, nil
		}
	}
	if controller == unified {
		return place{}, errors.New("this process's cgroup is not mounted")
	}
	return place{}, fmt.Errorf("this process's %s cgroup is not mounted", controller)
}

// unescape undoes what mountinfo does to a path.
func unescape(path string) string {
	if !strings.Contains(path, `\`) {
		return path
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(path)
}

// upward lists the folders from the cgroup's own to the top.
func (p place) upward() []string {
	dirs := []string{p.dir}
	for dir := p.dir; len(dir) > len(p.top); {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}
