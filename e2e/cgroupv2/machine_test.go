//go:build full && linux && amd64

package cgroupv2

import (
	"archive/tar"
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// patience is long because emulation on a busy host is very slow.
const patience = 3 * time.Minute

// machine is a running virtual machine with no network, whose disk is thrown away.
type machine struct {
	in      io.WriteCloser
	out     *os.File
	answers *bufio.Reader
	console string
}

func boot(t *testing.T) *machine {
	t.Helper()
	qemu := testbed.Tool(t, "qemu-system-x86_64")
	cache, err := os.UserCacheDir()
	testbed.Must(t, err)
	image := filepath.Join(cache, "bulkhead-test", "cgroupv2")
	if _, err := os.Stat(filepath.Join(image, "disk")); err != nil {
		testbed.Missing(t, "no virtual machine: run scripts/setup.d/cgroupv2.sh")
	}
	dir := t.TempDir()
	swap := testbed.WriteFile(t, filepath.Join(dir, "swap"), "")
	testbed.Must(t, os.Truncate(swap, 512<<20))
	programs := pack(t, filepath.Join(dir, "programs"), testbed.Binary(t), "testdata/boot", "testdata/agent")

	m := &machine{console: filepath.Join(dir, "console")}
	// One processor is far cheaper to emulate than two, and code at a fixed address is translated only once.
	args := []string{
		"-accel", "tcg", "-m", "1024", "-smp", "1", "-nic", "none", "-nodefaults", "-display", "none", "-no-reboot",
		"-serial", "file:" + m.console, "-serial", "stdio", "-device", "nvme,serial=0",
		"-kernel", filepath.Join(image, "kernel"), "-append",
		"norandmaps nokaslr init_on_alloc=0 cryptomgr.notests mitigations=off " +
			"cgroup_no_v1=all console=ttyS0 quiet panic=-1 root=/dev/nvme0n1 rootwait rw systemd.unit=agent.service " +
			`init=/bin/sh -- -c "mount -t devtmpfs dev /dev; cd /usr/local/bin; ` +
			`until tar xf /dev/nvme0n2 && test -e /dev/nvme0n3; do sleep 1; done; cd /; exec boot"`,
	}
	for i, disk := range []string{filepath.Join(image, "disk"), programs, swap} {
		args = append(args,
			"-drive", fmt.Sprintf("file=%s,id=d%d,if=none,format=raw,snapshot=on", disk, i),
			"-device", fmt.Sprintf("nvme-ns,drive=d%d,nsid=%d", i, i+1))
	}
	cmd := exec.CommandContext(t.Context(), qemu, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	testbed.Must(t, err)
	out, err := cmd.StdoutPipe()
	testbed.Must(t, err)
	m.in, m.out, m.answers = in, out.(*os.File), bufio.NewReader(out)
	testbed.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	m.awaitAgent(t)
	return m
}

// pack makes a disk that is a tar of programs.
func pack(t *testing.T, disk string, programs ...string) string {
	t.Helper()
	f, err := os.Create(disk)
	testbed.Must(t, err)
	defer f.Close()
	archive := tar.NewWriter(f)
	for _, path := range programs {
		data, err := os.ReadFile(path)
		testbed.Must(t, err)
		testbed.Must(t, archive.WriteHeader(&tar.Header{Name: filepath.Base(path), Mode: 0o755, Size: int64(len(data))}))
		_, err = archive.Write(data)
		testbed.Must(t, err)
	}
	testbed.Must(t, archive.Close())
	return disk
}

// startSystemd makes systemd the first process.
func (m *machine) startSystemd(t *testing.T) {
	t.Helper()
	m.send(t, "systemd")
	m.awaitAgent(t)
}

func (m *machine) awaitAgent(t *testing.T) {
	t.Helper()
	if line := m.receive(t); line != "ready" {
		t.Fatalf("the agent says %q", line)
	}
}

// run runs a shell script as root.
func (m *machine) run(t *testing.T, script string) testbed.Result {
	t.Helper()
	m.send(t, base64.StdEncoding.EncodeToString([]byte(script)))
	line := m.receive(t)
	fields := strings.Split(line, ",")
	status, err := strconv.Atoi(fields[0])
	if err != nil || len(fields) != 3 {
		t.Fatalf("the agent says %q", line)
	}
	decode := func(field string) string {
		data, err := base64.StdEncoding.DecodeString(field)
		testbed.Must(t, err)
		return string(data)
	}
	return testbed.Result{Status: status, Stdout: decode(fields[1]), Stderr: decode(fields[2])}
}

func (m *machine) send(t *testing.T, line string) {
	t.Helper()
	_, err := fmt.Fprintln(m.in, line)
	testbed.Must(t, err)
}

func (m *machine) receive(t *testing.T) string {
	t.Helper()
	testbed.Must(t, m.out.SetReadDeadline(time.Now().Add(patience)))
	line, err := m.answers.ReadString('\n')
	if err != nil {
		// A late answer must not be taken for that of the next script.
		_ = m.in.Close()
		console, _ := os.ReadFile(m.console)
		t.Fatalf("the machine does not answer: %v\n%s", err, console)
	}
	return strings.TrimSpace(line)
}
