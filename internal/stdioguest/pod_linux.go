package stdioguest

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/channel/mux"
)

// unclaimed is how long a pod's process waits for a gateway, which may have died.
const unclaimed = 2 * time.Minute

// AcceptOne returns the first connection to an abstract socket, and leaves none listening.
func AcceptOne(name string) (*net.UnixConn, error) {
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
	if err != nil {
		return nil, err
	}
	defer l.Close()
	_ = l.SetDeadline(time.Now().Add(unclaimed))
	conn, err := l.AcceptUnix()
	if err != nil {
		return nil, fmt.Errorf("no gateway came: %w", err)
	}
	return conn, nil
}

func acceptChannel() (*mux.Session, error) {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, err
	}
	conn, err := AcceptOne(PodSocket)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write([]byte(channel.Greeting)); err != nil {
		return nil, err
	}
	return mux.Guest(conn)
}

// takeFromImage adds what a gateway can't read in a cluster's image: its
// variables, beneath the spec's, and the folder to start in.
func takeFromImage(spec *channel.Spec, own []string) {
	for _, pair := range own {
		name, _, _ := strings.Cut(pair, "=")
		i := slices.IndexFunc(spec.Env, func(given string) bool { return strings.HasPrefix(given, name+"=") })
		switch {
		case name == "HOME" || name == "HOSTNAME" || strings.HasPrefix(name, "KUBERNETES_"): // the node's additions
		case i < 0:
			spec.Env = append(spec.Env, pair)
		case spec.Env[i] == "PATH="+backend.ImagePath:
			spec.Env[i] = pair
		}
	}
	if dir, err := os.Getwd(); err == nil && dir != "/" && spec.Dir == PodHome {
		spec.Dir = dir
	}
}
