package broker

import (
	"bytes"
	"compress/gzip"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestACompressedMessageIsBoundedOnceDecoded(t *testing.T) {
	testbed.Limit(t, maxCompressed, "16 MiB", func(n int) error {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = w.Write(make([]byte, n))
		testbed.Must(t, w.Close())
		_, err := gunzip(&packed)
		return err
	})
}
