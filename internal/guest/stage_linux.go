package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/forkexec"
	"github.com/bulkhead/bulkhead/internal/view"
)

// A stage is PID 1 of namespaces in which an OCI runtime runs. It builds the
// view as the guest does, but as a bundle's root, and starts the runtime on its
// own input and output. The bundle and the runtime's state are in memory there,
// so they and all of the runtime's processes end when the stage's channel closes.
const (
	// StageName is the stage's only argument.
	StageName = "bulkhead-stage"
	// StageDir is the bundle, and StageRoot its root.
	StageDir  = "/dev/shm"
	StageRoot = StageDir + "/root"
	// StagedBinary is where the root has this program.
	StagedBinary = "/.bulkhead"
)

// StagedSource is where the runtime finds the source of one of its mounts.
func StagedSource(i int) string { return StageDir + "/source-" + strconv.Itoa(i) }

func init() {
	if len(os.Args) == 1 && os.Args[0] == StageName && os.Getpid() == 1 {
		g := &guest{gateway: channel.Open(channelFD)}
		if err := g.stage(); err != nil {
			errno, _ := errors.AsType[unix.Errno](err)
			_ = g.gateway.Send(channel.New(channel.Failed, g.step, strconv.Itoa(int(errno)), err.Error()))
		}
		os.Exit(0)
	}
}

// stage takes a Spec whose command is the runtime, and then a Start frame with the
// bundle's config, the cgroup's version, and the paths of the view that the config mounts.
func (g *guest) stage() error {
	frame, _, err := g.gateway.Receive(maxFrame)
	if err != nil {
		return err
	}
	if g.spec, err = channel.ParseSpec(frame); err != nil {
		return err
	}
	if err := g.buildBundle(); err != nil {
		return err
	}
	frame, cgroup, err := g.gateway.Receive(maxFrame)
	if err != nil {
		return err
	}
	for i, source := range frame.Fields[2:] {
		if err := g.root.expose(source, StagedSource(i)); err != nil {
			return fmt.Errorf("mount %s: %w", source, err)
		}
	}
	g.step = StepConfine
	s := &forkexec.Script{}
	cgroupDir, err := limits{version: frame.Int(1), cgroup: cgroup}.apply(s)
	s.Add("close descriptors", unix.SYS_CLOSE_RANGE, 3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if err = errors.Join(err, closeInherited(), os.WriteFile(StageDir+"/config.json", []byte(frame.Field(0)), 0o600)); err != nil {
		return err
	}
	if err := s.Exec(g.spec.Path, StageDir, g.spec.Args, g.spec.Env); err != nil {
		return err
	}
	if g.child, _, err = s.Run(cgroupDir); err != nil {
		return fmt.Errorf("start %s: %w", g.spec.Path, err)
	}
	cgroup.Close()
	closeAll([]int{0, 1})
	if err := g.gateway.Send(channel.New(channel.Started)); err != nil {
		return err
	}
	go g.reap()
	_, _, _ = g.gateway.Receive(0) // nothing more is sent: it returns when the gateway has gone
	return nil
}

func (g *guest) buildBundle() error {
	defer unix.Umask(unix.Umask(0))
	g.step = StepNetwork // the first use of a capability, as that step is for the guest
	r, err := newRoot()
	if err != nil {
		return err
	}
	g.root = r
	// The runtime finds its own processes by number, which the host's /proc would get wrong.
	g.step = StepProc
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	g.step = StepMount
	r.keepIn = "proc" // the runtime covers it
	for _, e := range append([]view.Entry{{Kind: view.Hide, Path: "/proc", Dir: true}}, g.spec.Entries...) {
		if err := r.add(e, g.spec.ScratchSize); err != nil {
			return fmt.Errorf("mount %s: %w", e.Path, err)
		}
	}
	if err := errors.Join(r.addSelf(), r.seal()); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", StageDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0700,size=16m"); err != nil {
		return fmt.Errorf("make the bundle: %w", err)
	}
	if err := os.Mkdir(StageRoot, fs.ModePerm); err != nil {
		return err
	}
	return unix.MoveMount(r.fd, "", unix.AT_FDCWD, StageRoot, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func (r *root) addSelf() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	tree, err := cloneTree(unix.AT_FDCWD, self, inert|readOnly)
	if err != nil {
		return fmt.Errorf("mount %s: %w", self, err)
	}
	defer unix.Close(tree)
	return r.attach(tree, StagedBinary, false)
}

// expose repeats a part of the view at a place that no server can swap for a symlink, which the runtime would follow.
func (r *root) expose(source, at string) error {
	tree, err := cloneTree(r.fd, "."+source, inert)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	var stat unix.Stat_t
	if err := unix.Fstat(tree, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = unix.Mkdir(at, 0o700)
	} else {
		err = unix.Mknod(at, unix.S_IFREG, 0)
	}
	if err != nil {
		return err
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, at, unix.MOVE_MOUNT_F_EMPTY_PATH)
}
