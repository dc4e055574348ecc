package code

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// longSleep is a number of seconds that no other process has on its command line.
func longSleep() string { return fmt.Sprintf("600.%d", rand.Int64()) }

// cutOff runs shell code that never ends, and wants it stopped by its time-out. On a busy
// machine that may come before the code has got far, so the time-out grows until it has.
func (c *client) cutOff(code string, gotFar func(result) bool, more ...any) (r result) {
	c.Helper()
	for ms := 500; ms <= 32_000; ms *= 2 {
		if r = c.run("shell", code, append(more, "timeoutMs", ms)...); !r.Is.TimedOut {
			break
		} else if gotFar(r) {
			return r
		}
	}
	c.Fatal(r)
	return r
}

func began(r result) bool { return r.Is.Stdout == "began\n" }

func TestProfile(t *testing.T) {
	each(t, func(c *client) {
		r := c.run("shell", `id -u; id -g; pwd; ls -A; cat; touch /x /app/x /usr/x /etc/x 2>&1 | wc -l`, "stdin", "input\n")
		c.prints(r, "10001\n10001\n/app/scratch\ninput\n4")
		if r.Is.Isolation != c.isolation {
			c.Errorf("the isolation is %q", r.Is.Isolation)
		}
		c.prints(c.run("shell", `for d in . /tmp /dev/shm /app/command; do cp /bin/sh $d/sh && { $d/sh -c : 2>/dev/null; printf "$? "; }; done`), "126 126 126 126")
		c.prints(c.run("shell", `ls -A; ls /tmp/sh 2>/dev/null; echo fresh`), "fresh")
		c.fails(c.run("javascript", `eval("1")`), "EvalError")
	})
}

// Each of these tries to pass a limit, and the next call must be answered normally.
var excesses = map[string]func(c *client){
	"endless loop": func(c *client) {
		c.fails(c.cutOff(`trap "" TERM; echo began; while :; do :; done`, began), "still running")
	},
	"processes": func(c *client) {
		r := c.run("shell", `i=0; while [ $i -lt 60 ]; do sleep 600 & i=$((i+1)); echo $i; done`)
		if n := len(strings.Fields(r.Is.Stdout)); !r.IsError || n < 25 || n > 29 {
			c.Fatalf("it started %d children: %v", n, r)
		}
	},
	"fork bomb": func(c *client) {
		// Eight generations at most, should the limit fail.
		c.cutOff(`b() { [ $1 -lt 8 ] && { b $(($1+1)) & b $(($1+1)) & }; sleep 600; }; (b 0) & exec sleep 600`,
			func(r result) bool { return strings.Contains(strings.ToLower(r.Is.Stderr), "fork") })
	},
	"memory hog": func(c *client) {
		const hog = `const all = []; for (let i = 0; i < %d; i++) all.push(Buffer.alloc(16 << 20, 1)); setTimeout(() => console.log(all.length), %d)`
		c.prints(c.run("javascript", fmt.Sprintf(hog, 4, 0)), "4")
		r := c.run("javascript", fmt.Sprintf(hog, 32, 5000))
		if c.fails(r, "out of memory at its limit of 256 MiB"); !r.Is.OutOfMemory || r.Is.TimedOut {
			c.Fatal(r)
		}
	},
	"disk filler": func(c *client) {
		r := c.run("shell", `for d in . /tmp; do dd if=/dev/zero of=$d/f bs=1048576 count=80; wc -c < $d/f; rm $d/f; done`)
		sizes := strings.Fields(r.Is.Stdout)
		for i, quota := range []int{32 << 20, 64 << 20} {
			if n, _ := strconv.Atoi(sizes[i]); n > quota || n < quota-2<<20 || strings.Count(r.Is.Stderr, "No space left") != 2 {
				c.Fatal(r)
			}
		}
	},
	"endless output": func(c *client) {
		r := c.cutOff(`yes >&2 & yes`, func(r result) bool { return r.Is.Truncated })
		if len(r.Is.Stdout) > 257<<10 || len(r.Is.Stderr) > 257<<10 || !strings.Contains(r.Is.Stdout+r.Is.Stderr, "[output truncated]") {
			c.Fatal(r)
		}
	},
	"background child": func(c *client) {
		mark := longSleep()
		c.prints(c.run("shell", `setsid sleep `+mark+` & echo done`, "workspace", "w"), "done")
		testbed.Eventually(c, "the child is gone", func() bool { return onHost(mark) == 0 })
		c.prints(c.run("shell", `cat /proc/[0-9]*/cmdline | grep -c `+mark[:4]+`[0-9]; :`, "workspace", "w"), "0")
	},
	// Under gVisor the signal is refused, and the time-out must come all the same.
	"stopped agent": func(c *client) {
		if r := c.run("shell", `while :; do kill -STOP $PPID 2>/dev/null; done`, "timeoutMs", 500); !r.Is.TimedOut {
			c.Fatal(r)
		}
	},
}

func TestLimitsHold(t *testing.T) {
	each(t, func(c *client) {
		for name, excess := range excesses {
			c.Log(name)
			excess(c)
			c.prints(c.run("shell", "echo next"), "next")
		}
		var hit []string
		for _, entry := range c.user.Audit(audit.LimitHit) {
			hit = append(hit, entry.Target)
		}
		if all := strings.Join(hit, " "); !strings.Contains(all, "memory") || !strings.Contains(all, "timeout") {
			c.Errorf("the log has the limits %v", hit)
		}
	})
}

func TestWorkspaceQuotaHolds(t *testing.T) {
	each(t, func(c *client) {
		in := func(code string) result { return c.run("shell", code, "workspace", "w") }
		c.ok(in(`dd if=/dev/zero of=a bs=1048576 count=20`))
		c.fails(in(`dd if=/dev/zero of=b bs=1048576 count=20`), "No space left")
		c.fails(c.call("write_data", args{"workspace": "w", "path": "c", "content": strings.Repeat("x", 2<<20)}), "quota")
		c.prints(in(`rm b; ls`), "a")
		c.fails(in(`ln a twin`), "not kept", "quota")
		c.fails(in(`dd of=sparse bs=1048576 seek=4000 count=0`), "not kept", "quota")
		c.prints(in(`rm a; echo kept > note`), "")
		c.cutOff(`echo partial > half; echo began; sleep 600`, began, "workspace", "w")
		c.fails(in(`rm note; kill -9 $PPID; sleep 600`), "not kept")
		c.prints(in(`cat *`), "partial\nkept")
	})
}
