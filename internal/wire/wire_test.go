package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
)

var valid = []struct {
	text string
	kind Kind
	id   ID
}{
	{`{"jsonrpc":"2.0","id":12345678901234567890123,"method":"x","params":{"Name":1e400},"extra":[]}`, Request, "12345678901234567890123"},
	{`{ "method" : "tools/call" , "params" : { "name" : "a", "arguments": {"Name":1,"name":2}, "_meta" : { "progressToken" : 1 } } , "id" : "\u0041" , "jsonrpc" : "2.0" }`, Request, `"\u0041"`},
	{`{"jsonrpc":"2.0","method":"x","params":null}`, Notification, ""},
	{`{"result":{"text":"half \ud83d"},"jsonrpc":"2.0","id":0}`, Response, "0"},
	{`{"jsonrpc":"2.0","id":1,"result":null}`, Response, "1"},
	{`{"jsonrpc":"2.0","id":1,"result":{},"error":null}`, Response, "1"},
	{`{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":""}}`, Response, ""},
}

var invalid = []struct {
	text, reason string
	kind         Kind
	id           ID
}{
	{`listening on stdio`, "not valid JSON", 0, ""},
	{"\xff\xfe{\x00}\x00", "UTF-16", 0, ""},
	{`42`, "not a JSON object", 0, ""},
	{`42 tools`, "not valid JSON", 0, ""},
	{`{"level":"info"}`, "jsonrpc", 0, ""},
	{`{"jsonrpc":"2.0","id":1,"method":"a"}{"jsonrpc":"2.0","id":2,"method":"b"}`, "not valid JSON", Request, "1"},
	{`{"jsonrpc":"2.0","method":"ping","m\u0065thod":"tools/call","id":"a,}"}`, "duplicate", Request, `"a,}"`},
	{`{"result":{"id":9,"a":[{"b":1,"b":2}]},"jsonrpc":"2.0","id":3}`, "duplicate", Response, "3"},
	{`{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call"}`, "by case", Request, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"ping","paramſ":{}}`, "by case", Request, "1"},
	{`{"jsonrpc":"2.0","id":1,"params":{"name":"a","NAME":"b"},"method":"tools/call"}`, "by case", Request, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"x","params":{"_meta":{"progresstoken":1}}}`, "by case", Request, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"completion/complete","params":{"ref":{"Name":"a"}}}`, "by case", Request, "1"},
	{`{"jsonrpc":"2.0","id":1,"result":{"iserror":true}}`, "by case", Response, "1"},
	{`{"jsonrpc":"2.0","id":null,"method":"tools/call"}`, `"id"`, Notification, ""},
	{`{"jsonrpc":"2.0","id":{},"method":"tools/call"}`, `"id"`, Notification, ""},
	{`{"jsonrpc":"2.0","result":{}}`, `"id"`, Response, ""},
	{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":["a"]}`, `"params"`, Request, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"tools/call","result":{}}`, "both", Request, "1"},
	{`{"jsonrpc":"2.0","id":1,"result":{},"error":{}}`, "one of", Response, "1"},
	{`{"jsonrpc":"2.0","id":1}`, "one of", 0, "1"},
	{`{"jsonrpc":"2.0","method":"x","params":{"a":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + `},"id":5}`, "deep", Request, "5"},
}

func TestValidMessagesKeepTheirBytes(t *testing.T) {
	for _, c := range valid {
		m, err := Parse([]byte(c.text))
		if err != nil || m.Kind != c.kind || m.ID != c.id || string(m.Line()) != c.text+"\n" {
			t.Errorf("%s: got %+v, %v", c.text, m, err)
		}
	}
}

func TestInvalidMessagesNameTheirID(t *testing.T) {
	for _, c := range invalid {
		_, err := Parse([]byte(c.text))
		bad, ok := errors.AsType[*Invalid](err)
		if !ok || !strings.Contains(bad.Reason, c.reason) || bad.Kind != c.kind || bad.ID != c.id {
			t.Errorf("%.100s: got %#v", c.text, err)
		}
	}
}

func TestNoLineBreakSurvives(t *testing.T) {
	m, err := Parse([]byte("{\"jsonrpc\":\"2.0\",\n\"method\":\"x\",\"a\":\r{\"method\":\"tools/call\"}\r}"))
	if err != nil || bytes.ContainsAny(m.Bytes(), "\r\n") {
		t.Fatalf("got %+v, %v", m, err)
	}
}

func TestKeysIgnoreSpelling(t *testing.T) {
	for a, b := range map[ID]ID{`"\u0041"`: `"A"`, "1.0": "1", "1e2": "100", "-0": "0"} {
		if a.Key() != b.Key() {
			t.Errorf("%s and %s differ", a, b)
		}
	}
	if ID(`"1"`).Key() == ID("1").Key() || ID("9007199254740993").Key() == ID("9007199254740992").Key() {
		t.Error("distinct ids share a key")
	}
}

func TestWith(t *testing.T) {
	for _, c := range []struct{ in, path, value, want string }{
		{`{ "a" : 1.0 , "b":2}`, "b", `"x"`, `{ "a" : 1.0 , "b":"x"}`},
		{`{"a":1}`, "b.c", `2`, `{"a":1,"b":{"c":2}}`},
		{`{ }`, "a", `1`, `{"a":1}`},
		{`{"a":null}`, "a.b", `1`, `{"a":{"b":1}}`},
		{`{"a":1 , "b":2}`, "a", "", `{ "b":2}`},
		{`{"a":1 , "b":2}`, "b", "", `{"a":1}`},
		{`{"a":{"b":1}}`, "a.b", "", `{"a":{}}`},
		{`{"a":1}`, "a.b", "", `{"a":1}`},
	} {
		var value Value
		if c.value != "" {
			value = Value(c.value)
		}
		if got := Value(c.in).With(value, strings.Split(c.path, ".")...); string(got) != c.want {
			t.Errorf("%s with %s=%s: got %s, want %s", c.in, c.path, c.value, got, c.want)
		}
	}
}

func TestReaderGoesOnAfterAnything(t *testing.T) {
	ping := func(id string) string { return `{"jsonrpc":"2.0","id":` + id + `,"method":"ping"}` }
	r := NewReader(io.MultiReader(
		strings.NewReader("\xef\xbb\xbf"+ping("1")+"\r\n\n[INFO] banner\n["+ping("2")+",7,"+ping("3")+"]\n[]\n"+`{"result":"`),
		strings.NewReader(strings.Repeat("x", MaxSize+100000)),
		strings.NewReader(`","jsonrpc":"2.0","id":4}`+"\n"+ping("5")),
	))
	var got []string
	for {
		m, err := r.Read()
		if bad, ok := errors.AsType[*Invalid](err); ok {
			got = append(got, "bad"+string(bad.ID))
		} else if err != nil {
			break
		} else {
			got = append(got, string(m.ID))
		}
	}
	if want := "1 bad 2 bad 3 bad bad4 5"; strings.Join(got, " ") != want {
		t.Fatalf("got %v, want %s", got, want)
	}
}

// FuzzParse checks that a decoder which ignores case sees the envelope that we
// see, and that edits leave an index that a fresh scan agrees with.
func FuzzParse(f *testing.F) {
	for _, c := range valid {
		f.Add([]byte(c.text))
	}
	for _, c := range invalid {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Parse(bytes.Clone(data))
		if bad, ok := errors.AsType[*Invalid](err); ok {
			if _, err := Parse(bytes.Clone(bad.Answer().Bytes())); err != nil {
				t.Fatalf("the answer is invalid: %v", err)
			}
			return
		}
		var loose struct {
			Method     string
			ID, Params json.RawMessage
		}
		if err := json.Unmarshal(m.Bytes(), &loose); err != nil || loose.Method != m.Method ||
			Value(loose.ID).ID() != m.ID || !bytes.Equal(loose.Params, m.Get("params")) {
			t.Fatalf("encoding/json reads %+v, %v", loose, err)
		}
		paths := [][]string{{"id"}, {"params", "_meta", "progressToken"}, {"params", "name"}, {"params", "_meta"}, {"params", "a", "b"}, {"params"}}
		for _, value := range []Value{Int(100), Value(`{"name":"n"}`), nil} {
			for _, path := range paths {
				want := Value(m.Bytes()).With(value, path...)
				m = m.With(value, path...)
				for _, read := range paths {
					if !json.Valid(m.Bytes()) || !bytes.Equal(m.Get(read...), want.Get(read...)) {
						t.Fatalf("%s: %v is %s, want %s", m.Bytes(), read, m.Get(read...), want.Get(read...))
					}
				}
			}
		}
	})
}
