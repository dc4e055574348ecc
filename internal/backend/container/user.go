package container

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/view"
)

const (
	nobodyID = 65534
	// ordinaryID is for where a mapping decides who the user is on the host.
	ordinaryID = 1000
)

// user is who the command is inside.
type user struct {
	uid, gid  int
	arguments []string
	// borrowed is set if root runs it as another user of the host.
	borrowed  bool
	rootGroup bool
	// mapped is the uid, if the container starts as root and the guest must map that to it.
	mapped int
}

func as(uid, gid int, arguments ...string) user {
	return user{uid: uid, gid: gid, rootGroup: gid == 0, arguments: append(arguments, fmt.Sprintf("--user=%d:%d", uid, gid))}
}

// chooseUser finds a user who is not root, and can use the grants.
func chooseUser(e *engine.Engine, v view.View, gvisor bool) (user, error) {
	uid, gid := os.Getuid(), os.Getgid()
	if runtime.GOOS != "linux" && uid <= 0 {
		uid, gid = ordinaryID, ordinaryID // the virtual machine's file sharing acts as the person
	}
	switch {
	case e.Rootless && e.Kind == engine.Podman:
		return as(uid, gid, "--userns=keep-id"), nil
	case e.Rootless:
		// Its only id that maps to the person is 0, which is not the host's root.
		u := as(0, 0)
		u.rootGroup = gid == 0
		return u, nil
	case uid == 0:
		return forRoot(e, v, gvisor)
	}
	u := as(uid, gid, "--userns=host")
	if runtime.GOOS == "linux" {
		groups, _ := os.Getgroups()
		for _, group := range groups {
			u.arguments = append(u.arguments, "--group-add="+strconv.Itoa(group))
		}
	}
	return u, nil
}

// fixedUser is for a manifest that names the uid. Only rootless Podman can make that the person outside.
func fixedUser(e *engine.Engine, v view.View, id int) (user, error) {
	if e.Rootless && e.Kind == engine.Podman {
		u := as(id, id, fmt.Sprintf("--userns=keep-id:uid=%d,gid=%d", id, id))
		u.rootGroup = os.Getgid() == 0
		return u, nil
	}
	for _, entry := range v.Entries {
		info, err := os.Stat(entry.Path)
		if err != nil || entry.Kind != view.Bind || entry.Guard || runtime.GOOS != "linux" {
			continue
		}
		needed := map[bool]fs.FileMode{false: 0o004, true: 0o006}[entry.Writable || entry.Socket]
		if owner, _ := ownerOf(info); info.Mode()&needed != needed && (owner != id || e.Rootless) {
			return user{}, fault.NoSandbox("no_user", "code runs as uid %d, which can't use %s in a container", id, entry.Path).
				Fix("open it to other users, or use isolation: native")
		}
	}
	return as(id, id), nil
}

// forRoot takes the owner of the grants that not everyone may use, or else nobody.
func forRoot(e *engine.Engine, v view.View, gvisor bool) (user, error) {
	uid, gid, decisive, keepsHome := nobodyID, nobodyID, "", false
	for _, entry := range v.Entries {
		info, err := os.Stat(entry.Host())
		if err != nil || entry.Kind != view.Bind || entry.Guard {
			continue
		}
		needed := fs.FileMode(0o004)
		if entry.Writable || entry.Socket {
			needed = 0o006
		}
		if keepsHome = keepsHome || entry.Private; entry.Private || info.Mode()&needed == needed {
			continue
		}
		owner, group := ownerOf(info)
		if decisive != "" && owner != uid {
			return user{}, fault.NoSandbox("no_user", "a container has one user, and %s and %s have different owners", decisive, entry.Host()).
				Fix("give them one owner, or use isolation: native")
		}
		uid, gid, decisive = owner, group, entry.Host()
	}
	if canMap := e.Kind == engine.Podman && !gvisor; canMap && (uid == 0 || decisive == "" && keepsHome) {
		u := as(ordinaryID, ordinaryID)
		for _, flag := range []string{"--uidmap=", "--gidmap="} {
			u.arguments = append(u.arguments, flag+"0:1:1000", flag+"1000:0:1", flag+"1001:1001:64535")
		}
		u.rootGroup = true
		return u, nil
	}
	if uid == 0 {
		return mappedByGuest(gvisor), nil
	}
	if gid == 0 {
		gid = nobodyID
	}
	u := as(uid, gid, "--userns=host")
	u.borrowed = true
	return u, nil
}

// mappedByGuest is for an engine that can't map one container's ids. To map
// uid 0 the guest needs CAP_SETFCAP, and a call that Docker's filter forbids.
// It gives up both as the command starts, and the command has neither.
func mappedByGuest(gvisor bool) user {
	u := as(0, 0, "--userns=host", "--cap-add=SETFCAP")
	if !gvisor { // runsc doesn't load the engine's filter
		u.arguments = append(u.arguments, "--security-opt=seccomp=unconfined")
	}
	u.uid, u.gid, u.mapped = ordinaryID, ordinaryID, ordinaryID
	return u
}

// home returns the folder to mount as the private home. A borrowed user gets
// one beside root's: if it took that over, the native sandbox couldn't use it again.
func (u user) home(path string) (string, error) {
	if !u.borrowed {
		return path, nil
	}
	path += "@uid" + strconv.Itoa(u.uid)
	return path, errors.Join(os.MkdirAll(path, 0o700), os.Lchown(path, u.uid, u.gid))
}
