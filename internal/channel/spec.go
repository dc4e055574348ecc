package channel

import (
	"errors"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/view"
)

// Spec is what a guest builds and runs.
type Spec struct {
	Path, Dir   string
	Args, Env   []string
	Entries     []view.Entry
	ScratchSize int64
	Resolver    string // an IPv4 address
	Subprocess  bool
	UnixSockets bool
	// User, if not zero, is what the command must see in place of the guest's own uid and gid.
	User int
}

const specFields, entryFields = 9, 9

// Frame encodes the spec. No argument or variable can hold a NUL, so that ends each.
// To a guest, a granted socket is one more mount whose sockets work.
func (s Spec) Frame() Frame {
	f := New(Build, s.Path, s.Dir, joinNUL(s.Args), joinNUL(s.Env), strconv.FormatInt(s.ScratchSize, 10),
		s.Resolver, flag(s.Subprocess), flag(s.UnixSockets), strconv.Itoa(s.User))
	for _, e := range s.Entries {
		f.Fields = append(f.Fields, string(e.Kind), e.Path, e.Data, flag(e.Dir), flag(e.Writable), flag(e.Private || e.Socket), strconv.FormatInt(e.Size, 10), flag(e.NoExec), e.Source)
	}
	return f
}

// ParseSpec is the reverse of Spec.Frame.
func ParseSpec(f Frame) (Spec, error) {
	if f.Kind != Build || len(f.Fields) < specFields || (len(f.Fields)-specFields)%entryFields != 0 {
		return Spec{}, errMalformed
	}
	v := f.Fields
	size, err := strconv.ParseInt(v[4], 10, 64)
	s := Spec{Path: v[0], Dir: v[1], Args: splitNUL(v[2]), Env: splitNUL(v[3]), ScratchSize: size,
		Resolver: v[5], Subprocess: v[6] != "", UnixSockets: v[7] != "", User: f.Int(8)}
	for v = v[specFields:]; len(v) > 0; v = v[entryFields:] {
		size, sizeErr := strconv.ParseInt(v[6], 10, 64)
		err = errors.Join(err, sizeErr)
		s.Entries = append(s.Entries, view.Entry{Kind: view.Kind(v[0]), Path: v[1], Data: v[2], Dir: v[3] != "", Writable: v[4] != "", Private: v[5] != "",
			Size: size, NoExec: v[7] != "", Source: v[8]})
	}
	return s, err
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return ""
}

func joinNUL(list []string) string {
	return strings.Join(append(list[:len(list):len(list)], ""), "\x00")
}

func splitNUL(s string) []string {
	list := strings.Split(s, "\x00")
	return list[:len(list)-1]
}
