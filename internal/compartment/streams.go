package compartment

import (
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// streams are the command's standard input, output and error. Only pipes and
// terminals are handed over: through a file's descriptor the command could
// change its mode, through a folder's leave its view, and a socket can be re-aimed.
type streams struct {
	child   [3]*os.File
	ours    []*os.File // the child's ends that we opened
	outputs []*os.File // our ends, if something may outlive the command and hold theirs open
	leaky   bool
	copies  sync.WaitGroup
}

// lingering is how long output is still read after an unconfined command has ended.
const lingering = 2 * time.Second

func openStreams(opts Options, mask func(io.Writer) io.WriteCloser) (_ *streams, err error) {
	s := &streams{leaky: Isolation(opts.Manifest) == manifest.Process}
	defer func() {
		if err != nil {
			s.handedOver()
		}
	}()
	if s.child[0], err = s.input(opts.Stdin); err != nil {
		return nil, err
	}
	if opts.OneOutput {
		s.child[2], err = s.output(opts.Stderr, mask)
		s.child[1] = s.child[2]
		return s, err
	}
	if s.child[1], err = s.output(opts.Stdout, nil); err != nil {
		return nil, err
	}
	for _, secret := range opts.Manifest.Secrets {
		if secret.Expose {
			s.child[2], err = s.output(opts.Stderr, mask)
			return s, err
		}
	}
	if sameFile(opts.Stdout, opts.Stderr) {
		s.child[2] = s.child[1] // one pipe keeps the two in order
		return s, nil
	}
	s.child[2], err = s.output(opts.Stderr, nil)
	return s, err
}

func (s *streams) input(r io.Reader) (*os.File, error) {
	if f, ok := r.(*os.File); ok && safeToHandOver(f) {
		return f, nil
	}
	child, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.ours = append(s.ours, child)
	go func() {
		defer ours.Close()
		if r != nil {
			_, _ = io.Copy(ours, struct{ io.Reader }{r})
		}
	}()
	return child, nil
}

func (s *streams) output(w io.Writer, mask func(io.Writer) io.WriteCloser) (*os.File, error) {
	if f, ok := w.(*os.File); ok && mask == nil && safeToHandOver(f) {
		return f, nil
	}
	if w == nil {
		w = io.Discard
	}
	ours, child, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.ours = append(s.ours, child)
	if s.leaky {
		s.outputs = append(s.outputs, ours)
	}
	s.copies.Go(func() {
		defer ours.Close()
		if mask != nil {
			masked := mask(w)
			defer masked.Close()
			w = masked
		}
		_, _ = io.Copy(w, struct{ io.Reader }{ours})
	})
	return child, nil
}

func safeToHandOver(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && (info.Mode()&fs.ModeNamedPipe != 0 || info.Mode()&fs.ModeCharDevice != 0 && term.IsTerminal(int(f.Fd())))
}

func sameFile(a, b io.Writer) bool {
	var infos []fs.FileInfo
	for _, w := range []io.Writer{a, b} {
		if f, ok := w.(*os.File); ok {
			if info, err := f.Stat(); err == nil {
				infos = append(infos, info)
			}
		}
	}
	return len(infos) == 2 && os.SameFile(infos[0], infos[1])
}

// handedOver closes our copies of the child's ends, so that its exit is seen.
func (s *streams) handedOver() {
	for _, f := range s.ours {
		f.Close()
	}
}

// drain waits until all output has been written.
func (s *streams) drain() {
	for _, f := range s.outputs {
		_ = f.SetReadDeadline(time.Now().Add(lingering))
	}
	s.copies.Wait()
}
