package runner

import (
	"bufio"
	"bytes"
	"testing"

	"github.com/bulkhead/bulkhead/internal/channel"
)

func TestASightHoldsNoMoreThanWasAskedFor(t *testing.T) {
	const length = 4
	for _, kind := range []channel.Kind{kindData, kindEntry} {
		for _, sent := range []int{length, length + 1} {
			var stream bytes.Buffer
			agent := &sender{w: &stream}
			_ = agent.entry(Entry{})
			for range sent {
				_ = agent.send(kind, "x")
			}
			_ = agent.send(kindDone)
			if _, err := (&box{in: bufio.NewReader(&stream)}).receiveSight(length); (err == nil) != (sent == length) {
				t.Errorf("%d frames of kind %d: %v", sent, kind, err)
			}
		}
	}
}
