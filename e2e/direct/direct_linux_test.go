//go:build full

package direct

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const refused = "connection refused"

func (u *user) recorded(target, code string) {
	u.Helper()
	blocked := u.Audit(audit.EgressBlocked)
	if !slices.ContainsFunc(blocked, func(e audit.Entry) bool { return e.Target == target && e.Code == code }) {
		u.Errorf("no drop for %s with code %s is on record: %v", target, code, blocked)
	}
}

func TestOnlyOutsideAndNamedAddressesAreReached(t *testing.T) {
	each(t, func(u *user) {
		// The first thing that it does is refused: the filter is there already.
		steps := [][2]string{
			{"send://" + inward + ":8", "ok"}, {"send://" + own + ":8", "ok"}, {"send://" + outside + ":8", "ok"},
			{"tcp://" + inward + ":8", refused}, {"tcp://" + own + ":8", refused}, {"tcp://" + outside + ":8", refused},
		}
		for _, host := range []string{outside, inward, own, "out.example.test", "in.example.test"} {
			steps = append(steps, [2]string{"tcp://" + host + ":7", "ok"}, [2]string{"udp://" + host + ":7", "ok"})
		}
		targets, want := []string{}, ""
		for _, step := range append(steps, [2]string{"tcp://localhost:7", "ok"}) {
			targets, want = append(targets, step[0]), want+step[0]+" "+step[1]+"\n"
		}
		grants := []string{"--allow", inward + ":7", "--allow", own + ":7", "--allow", "localhost:7", "--deny", outside + ":8"}
		result := u.run("exec", grants, targets...)
		if u.isolation == "gvisor" && strings.Contains(result.Stderr, "this runsc is too old") {
			result.Want(u, 125, "install a current release of runsc")
			return
		}
		result.Want(u, 0, want, "not its only way out", "--allow "+inward+":8")
		for target, code := range map[string]string{inward + ":8": rule.CodeInward, own + ":8": rule.CodeInward, outside + ":8": rule.CodeDenied} {
			if _, arrived := lab.arrived.Load(target); arrived {
				u.Errorf("a datagram reached %s", target)
			}
			u.recorded(target, code)
		}
		if blocked := u.Audit(audit.EgressBlocked); len(blocked) != 6 {
			u.Errorf("more than its own six drops are on record: %v", blocked)
		}
	})
}

func TestInwardNamesDoNotResolve(t *testing.T) {
	each(t, func(u *user) {
		u.run("exec", nil, "tcp://in.example.test:7", "tcp://out.example.test:8").Want(u, 0, "in.example.test:7 no such host", "out.example.test:8 ok")
		u.recorded("in.example.test", rule.CodeInward)
	}, "docker-container")
}

func TestExplainAndDoctorAgreeWithTheFilter(t *testing.T) {
	each(t, func(u *user) {
		u.run("explain", nil).Want(u, 0, "direct: a real network stack", "not its only way out")
		for target, status := range map[string]int{outside + ":7": 0, inward + ":7": 0, inward + ":8": 1, own + ":7": 1, "203.0.113.255:7": 1, "169.254.169.254:80": 1} {
			u.run("explain", []string{"--allow", inward + ":7", "--allow", "169.254.0.0/16", "--target", target}).Want(u, status, target)
		}
		if out := testbed.Finish(u, u.command("doctor")).Stdout; !strings.Contains(out, "ok    direct mode") {
			u.Errorf("doctor says:\n%s", out)
		}
	}, "docker-container")
}

func TestRefusedWhereTheLinkEndsElsewhere(t *testing.T) {
	each(t, func(u *user) {
		cmd := u.command(u.args("exec", nil, "tcp://"+outside+":7")...)
		cmd.Args = slices.Insert(cmd.Args, 3, "--net")
		if result := testbed.Finish(u, cmd).Want(u, 125, "doesn't end in Bulkhead's network namespace"); result.Stdout != "" {
			u.Errorf("the command ran: %s", result.Stdout)
		}
	}, "docker-container")
}

func TestRefusedWithoutThePrivilege(t *testing.T) {
	each(t, func(u *user) {
		cmd := u.command(u.args("exec", nil, "tcp://"+outside+":7")...)
		cmd.Args = slices.Insert(cmd.Args, slices.Index(cmd.Args, testbed.Binary(u)), "setpriv", "--bounding-set=-net_admin")
		testbed.Finish(u, cmd).Want(u, 125, "only this machine's root", "network.mode: all")
	}, "docker-container")
}

func TestEditsReachARunningServer(t *testing.T) {
	each(t, func(u *user) {
		configure := func(network string) {
			u.Config(fmt.Sprintf("version: 1\nservers:\n  s: {command: %s, isolation: %s, image: %s, network: %s}\n", u.dialer, u.isolation, testbed.BusyBoxImage, network))
		}
		configure("{mode: direct}")
		talk := testbed.NewTalk(u, u.command("run", "s"))
		talk.Open()
		calls := 0
		await := func(host, want string) (process string) {
			testbed.Eventually(u, host+" gives "+want, func() (ok bool) {
				calls++
				id := fmt.Sprintf(`"c%d"`, calls)
				talk.Send(testbed.Order(id, "dial", map[string]any{"target": "tcp://" + host + ":7"}))
				_, process, ok = strings.Cut(talk.Expect(`"id":`+id), want+" in ")
				return ok
			})
			process, _, _ = strings.Cut(process, ";")
			return process
		}
		first := await(inward, refused)
		configure("{mode: direct, allow: ['" + inward + ":7']}")
		if await(inward, "ok") != first {
			u.Error("a new rule took a restart")
		}
		configure("{mode: direct, deny: ['" + outside + "']}")
		if await(inward, refused) != first || await(outside, refused) != first {
			u.Error("a narrower rule took a restart")
		}
		configure("{mode: allowlist, allow: ['out.example.test:7']}")
		if await("out.example.test", "ok") == first {
			u.Error("it kept its link in another mode")
		}
	}, "docker-container")
}

func TestFilterStaysUntilTheContainerIsGone(t *testing.T) {
	each(t, func(u *user) {
		talk := testbed.NewTalk(u, u.command(u.args("run", []string{"--name", "survivor"})...))
		talk.Open()
		id := u.engine.Run(u, "ps", "--quiet", "--filter", "label=bulkhead.server=survivor")
		var index int
		_, err := fmt.Sscan(u.engine.Run(u, "exec", id, "cat", "/sys/class/net/eth0/iflink"), &index)
		testbed.Must(u, err)
		filters := func() (found []netlink.Filter, err error) {
			err = onHost(func() error {
				link, err := netlink.LinkByIndex(index)
				if err == nil {
					found, err = netlink.FilterList(link, netlink.HANDLE_MIN_INGRESS)
				}
				return err
			})
			return found, err
		}
		// Frozen, the guest can't notice that its gateway has gone.
		u.engine.Run(u, "pause", id)
		testbed.Must(u, talk.Cmd.Process.Kill())
		talk.Wait()
		if found, err := filters(); len(found) != 1 {
			u.Errorf("the link has the filters %v: %v", found, err)
		}
		u.engine.Run(u, "unpause", id)
		testbed.Eventually(u, "the link is gone", func() bool {
			_, err := filters()
			return err != nil
		})
	}, "docker-container")
}
