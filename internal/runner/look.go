package runner

import (
	"context"
	"errors"
	"time"
)

// lookTimeout is for a grant on a file system that hangs.
const lookTimeout = 30 * time.Second

// Sight is a part of a file, or of a folder's entries.
type Sight struct {
	Entry
	Data    []byte
	Entries []Entry
}

// Look reads a path below a grant from inside a sandbox, so that it finds hidden
// all that code does. Length bounds the bytes of a file, or the entries of a folder.
func (p *Pool) Look(ctx context.Context, grant, name string, offset int64, length int) (Sight, error) {
	b, release, err := p.take(ctx, "sh")
	if err != nil {
		return Sight{}, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, b.hangUp)()
	_ = b.out.send(kindLook, grant, name, decimal(offset), decimal(int64(length))) // a failure shows in the answer
	s, err := b.receiveSight(length)
	if err != nil {
		err = errors.Join(err, ctx.Err())
	}
	return s, err
}

func (b *box) receiveSight(length int) (s Sight, _ error) {
	for first := true; ; first = false {
		switch f, err := b.receive(); {
		case err != nil:
			return Sight{}, errors.New("the sandbox ended before it had read it")
		case len(s.Data) > length || len(s.Entries) > length:
			return Sight{}, errors.New("the sandbox sent more than it was asked for")
		case f.Kind == kindEntry && first:
			s.Entry = parseEntry(f)
		case f.Kind == kindEntry:
			s.Entries = append(s.Entries, parseEntry(f))
		case f.Kind == kindData:
			s.Data = append(s.Data, f.Field(0)...)
		case len(f.Fields) > 0:
			return Sight{}, failure(f)
		default:
			return s, nil
		}
	}
}
