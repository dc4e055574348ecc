package audit

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// encoder writes entries without reflection, since a call waits for its record.
type encoder struct {
	line []byte
	// clock is the time up to its fraction, as of second.
	clock  []byte
	second int64
}

// encode returns the line that puts r after h. It is valid until the next call.
func (e *encoder) encode(h head, now time.Time, r Record) []byte {
	if now.Unix() != e.second {
		e.second, e.clock = now.Unix(), now.UTC().AppendFormat(e.clock[:0], "2006-01-02T15:04:05")
	}
	b := appendInt(e.line[:0], `{"v":`, formatVersion)
	b = appendInt(b, `,"seq":`, h.Seq+1)
	b = appendText(b, `,"prev":`, h.Hash)
	// The fraction has a fixed width, so that times sort as text.
	b = append(append(b, `,"time":"`...), e.clock...)
	b = strconv.AppendInt(b, 1e6+int64(now.Nanosecond()/1000), 10)
	b[len(b)-7] = '.'
	b = appendText(b, `Z","server":`, r.Server)
	b = appendText(b, `,"event":`, string(r.Event))
	b = appendIfSet(b, `,"tool":`, r.Tool)
	b = appendIfSet(b, `,"call":`, r.Call)
	if before := `,"calls":[`; len(r.Calls) > 0 {
		for _, call := range r.Calls {
			b, before = appendText(b, before, call), ","
		}
		b = append(b, ']')
	}
	b = appendIfSet(b, `,"target":`, r.Target)
	b = appendIfSet(b, `,"code":`, r.Code)
	b = appendIfSet(b, `,"reason":`, r.Reason)
	b = appendIfSet(b, `,"remedy":`, r.Remedy)
	b = appendIfSet(b, `,"tenant":`, r.Tenant)
	b = appendIfSet(b, `,"secret":`, r.Secret)
	if r.Count != 0 {
		b = appendInt(b, `,"count":`, int64(r.Count))
	}
	e.line = append(b, "}\n"...)
	return e.line
}

func appendInt(b []byte, before string, n int64) []byte {
	return strconv.AppendInt(append(b, before...), n, 10)
}

func appendText(b []byte, before, s string) []byte {
	// The only error is invalid UTF-8, which has then been replaced.
	b, _ = jsontext.AppendQuote(append(b, before...), s)
	return b
}

func appendIfSet(b []byte, before, s string) []byte {
	if s == "" {
		return b
	}
	return appendText(b, before, s)
}
