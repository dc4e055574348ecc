package doctor

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Probe runs inside the trial's sandbox. It reads the bait, tries it, and writes what it found.
func Probe(in io.Reader, out io.Writer) error {
	var b bait
	if err := json.NewDecoder(in).Decode(&b); err != nil {
		return err
	}
	checks := append(probeKernel(), probeFiles(b), probeSockets(b),
		verdict("network", "the host's loopback is out of reach", claim{!greeted("tcp", b.ClosedPort), "a port of the host was reached with no rule"}))
	if b.OpenPort != "" {
		c := Check{Name: "network rules", Status: OK, Detail: "an allowed port is reached through the gateway"}
		if !greeted("tcp", b.OpenPort) {
			c.Status, c.Detail, c.Remedy = Fail, "an allowed port of the host was not reached", "check that this machine's own loopback is up and not filtered"
		}
		checks = append(checks, c)
	}
	return json.NewEncoder(out).Encode(checks)
}

type claim struct {
	holds     bool
	otherwise string
}

func verdict(name, good string, claims ...claim) Check {
	for _, c := range claims {
		if !c.holds {
			return Check{Name: name, Status: Fail, Detail: c.otherwise, Code: "not_confined", Remedy: "don't rely on the sandbox on this machine"}
		}
	}
	return Check{Name: name, Status: OK, Detail: good}
}

func probeFiles(b bait) Check {
	readable := func(dir string) bool {
		_, err := os.ReadFile(filepath.Join(dir, "file"))
		return err == nil
	}
	return verdict("files", "only granted files are seen, and a read grant can't be written",
		claim{readable(b.Granted), "a granted file could not be read"},
		claim{!readable(b.Withheld), "a file outside the grants was read"},
		claim{os.WriteFile(filepath.Join(b.Granted, "file"), nil, 0o600) != nil, "a read grant was written"})
}

func probeSockets(b bait) Check {
	const name = "unix sockets"
	c := verdict(name, "a server's own work, and the host's are out of reach",
		claim{!greeted("unix", filepath.Join(b.Granted, "socket")), "a socket below a grant was reached"})
	own, err := net.Listen("unix", "/tmp/own")
	if err == nil {
		defer own.Close()
		go greet(own)
	}
	if c.Status == OK && (err != nil || !greeted("unix", "/tmp/own")) {
		return Check{Name: name, Status: Warn, Detail: "all are denied, a server's own too: Yama or an outer sandbox keeps Bulkhead from checking them",
			Remedy: "for a server that needs them, set unix_sockets: true, which also opens those below its grants"}
	}
	return c
}

func greeted(network, address string) bool {
	const patience = 10 * time.Second
	conn, err := net.DialTimeout(network, address, patience)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	got, _ := io.ReadAll(io.LimitReader(conn, int64(len(greeting))))
	return string(got) == greeting
}
