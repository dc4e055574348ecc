package native

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guest"
)

const seeDoctor = "to see what this machine can enforce: bulkhead doctor"

// sysctl returns "" for a setting that this kernel lacks.
func sysctl(name string) string {
	data, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	return strings.TrimSpace(string(data))
}

func restrictedByAppArmor(err error, sysctl func(string) string) error {
	if !errors.Is(err, fs.ErrPermission) || sysctl("kernel.apparmor_restrict_unprivileged_userns") != "1" {
		return nil
	}
	return fault.NoSandbox(CodeAppArmor, "AppArmor restricts user namespaces on this system (kernel.apparmor_restrict_unprivileged_userns), and the sandbox needs one: %w", err).
		Fix("to get the one command that allows them for this binary: bulkhead doctor")
}

// NoNamespaces explains why a process could not be started in namespaces of its own.
func NoNamespaces(err error) error { return noNamespaces(err, sysctl) }

func noNamespaces(err error, sysctl func(string) string) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if restricted := restrictedByAppArmor(err, sysctl); restricted != nil {
		return restricted
	}
	refuse := func(why string) *fault.Error {
		return fault.NoSandbox("no_user_namespaces", "can't make the sandbox's namespaces: %s (%w)", why, err)
	}
	switch {
	case sysctl("kernel.unprivileged_userns_clone") == "0":
		return refuse("user namespaces are switched off for ordinary users").Fix("to switch them on: sudo sysctl kernel.unprivileged_userns_clone=1")
	case errors.Is(err, unix.ENOSPC):
		return refuse("the system allows no more of them").Fix("raise user.max_user_namespaces, or whichever of `sysctl user` is too low")
	case errors.Is(err, fs.ErrPermission):
		return refuse("this process may not make user namespaces, as in most containers and in a chroot").
			Fix("run Bulkhead on the host, or in a container that allows user namespaces")
	}
	return refuse("the kernel refused").Fix(seeDoctor)
}

// stepFailed explains why the sandbox could not be built.
func stepFailed(step string, err error, sysctl func(string) string) error {
	// The network is the first step to need a capability, which AppArmor takes away.
	if restricted := restrictedByAppArmor(err, sysctl); restricted != nil && step == guest.StepNetwork {
		return restricted
	}
	e := fault.NoSandbox("sandbox_failed", "can't build the sandbox: %w", err)
	switch {
	case step == guest.StepProc && errors.Is(err, fs.ErrPermission):
		return e.Fix("parts of this system's /proc are covered, as in a container; run Bulkhead on the host, or uncover them (Docker: --security-opt systempaths=unconfined)")
	case step == guest.StepMount && errors.Is(err, unix.EACCES):
		return e.Fix("a sandbox has your uid and no privilege, even for root: grant only paths that this uid may enter")
	}
	return e.Fix(seeDoctor)
}
