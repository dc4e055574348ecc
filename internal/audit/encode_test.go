package audit

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

// Fields are filled by reflection, so one that the encoder leaves out fails the test.
func TestTheEncoderAgreesWithTheRecordsTags(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"", "plain", `"\`, "a\nb\x00\x1b", "<é\u2028😀", "\xff"}
	word := func() string { return words[random.IntN(len(words))] }
	var e encoder
	now := time.Date(2026, 12, 31, 23, 59, 0, 0, time.FixedZone("", 3600))
	for range 500 {
		var r Record
		for field, value := range reflect.ValueOf(&r).Elem().Fields() {
			switch {
			case field.Tag.Get("json") == "-":
			case value.Kind() == reflect.String:
				value.SetString(word())
			case value.Kind() == reflect.Int:
				value.SetInt(random.Int64N(3))
			default:
				value.Set(reflect.ValueOf([]string{word(), word()}[:random.IntN(3)]))
			}
		}
		h := emptyHead()
		h.Seq, now = random.Int64N(1<<40), now.Add(time.Duration(random.Int64N(10<<random.IntN(28))))
		reference, err := json.Marshal(Entry{formatVersion, h.Seq + 1, h.Hash, now.UTC().Format("2006-01-02T15:04:05.000000Z"), r})
		must(t, err)
		line := e.encode(h, now, r)
		var got, want map[string]any
		must(t, json.Unmarshal(line, &got))
		must(t, json.Unmarshal(reference, &want))
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %swant %s", line, reference)
		}
	}
}
