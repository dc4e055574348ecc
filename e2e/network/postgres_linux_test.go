//go:build full

package network

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// neighbours returns a free loopback port whose successor is free too.
func neighbours(t *testing.T) int {
	for range 20 {
		first, err := net.Listen("tcp", "127.0.0.1:0")
		testbed.Must(t, err)
		defer first.Close()
		port := first.Addr().(*net.TCPAddr).Port
		if second, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port+1)); err == nil {
			second.Close()
			return port
		}
	}
	t.Fatal("no two free ports side by side")
	return 0
}

// postgres runs a server on loopback, as nobody if the test is root's.
func postgres(t *testing.T, bin string, port int, password string) {
	dir, err := os.MkdirTemp("", "postgres")
	testbed.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	attr := &syscall.SysProcAttr{}
	if os.Getuid() == 0 {
		attr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
		testbed.Must(t, os.Chown(dir, 65534, 65534))
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), args...)
		cmd.Dir, cmd.SysProcAttr = dir, attr
		return cmd
	}
	testbed.WriteFile(t, filepath.Join(dir, "password"), password)
	testbed.Finish(t, command("initdb", "-D", "data", "-U", "test", "-A", "scram-sha-256", "--pwfile", "password", "--no-sync", "--no-locale")).Want(t, 0)
	server := command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "")
	testbed.Must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	testbed.Eventually(t, "PostgreSQL is up", func() bool {
		return command("pg_isready", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-U", "test").Run() == nil
	})
}

func TestPostgreSQLOnAGrantedPortAndNotTheOneBesideIt(t *testing.T) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if found == nil {
		testbed.Missing(t, "PostgreSQL is not installed: run scripts/setup")
	}
	const password = "correct horse"
	bin, port := filepath.Dir(found[0]), neighbours(t)
	postgres(t, bin, port, password)
	postgres(t, bin, port+1, password)
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "PGPASSWORD="+password)
	psql := func(granted, asked int) testbed.Result {
		return confined(u, fmt.Sprint("--expose-secret PGPASSWORD --allow localhost:", granted),
			filepath.Join(bin, "psql"), "-h", "localhost", "-p", strconv.Itoa(asked), "-U", "test", "-Atc", "select 'port ' || inet_server_port()", "postgres")
	}
	psql(port, port).Want(t, 0, fmt.Sprint("port ", port))
	psql(port, port+1).Want(t, 2, "Connection refused", fmt.Sprint("--allow localhost:", port+1))
	psql(port+1, port+1).Want(t, 0, fmt.Sprint("port ", port+1))
}
