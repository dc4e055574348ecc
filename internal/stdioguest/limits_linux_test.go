package stdioguest

import (
	"fmt"
	"net"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestTheListenerAskedForLongestAgoGivesWay(t *testing.T) {
	n, err := openNetwork(nil, "")
	testbed.Must(t, err)
	address := func(i int) string { return fmt.Sprintf("127.1.%d.%d:0", i/250, i%250+1) }
	var all []net.Listener
	for i := range 1025 {
		if i == 1024 {
			n.listenForName(address(0))
		}
		if taken := n.listenForName(address(i)); taken != "" {
			t.Fatalf("can't listen at %s", taken)
		}
		all = append(all, n.names[address(i)])
	}
	for i, l := range all {
		if closed := l.Close() != nil; closed != (i == 1) {
			t.Errorf("listener %d was closed: %t", i, closed)
		}
	}
}
