package audit

import (
	"errors"
	"fmt"
	"path/filepath"
)

const maxFindings = 100

// Report is the outcome of Verify.
type Report struct {
	Records int64 `json:"records"`
	// Heads holds the last record of each file. The last of them vouches for the whole log.
	Heads []Mark `json:"heads"`
	// Problems are changes that Bulkhead did not make.
	Problems []Finding `json:"problems"`
	// Notes are the traces of crashes.
	Notes []Finding `json:"notes"`
}

// Mark names a record by its hash.
type Mark struct {
	File string `json:"file"`
	Seq  int64  `json:"seq"`
	Hash string `json:"hash"`
}

// Finding is something seen at one place. Line is 0 for a file as a whole.
type Finding struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Reason string `json:"reason"`
}

func (f Finding) String() string {
	if f.Line == 0 {
		return f.File + ": " + f.Reason
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Reason)
}

// Verify checks the chain in dir. Each of the hashes kept from earlier checks
// must still be in it.
func Verify(dir string, kept ...string) (Report, error) {
	s, err := takeSnapshot(dir)
	if err != nil {
		return Report{}, err
	}
	defer s.close()
	v := verifier{Report: Report{Heads: []Mark{}, Problems: []Finding{}, Notes: []Finding{}}, unseen: map[string]bool{}}
	for _, hash := range kept {
		v.unseen[hash] = true
	}
	if v.head, err = s.head.parse(); errors.Is(err, errNoHead) {
		v.head = emptyHead()
		if len(s.files) > 0 {
			v.head.First = s.files[0].first
			v.problem(Line{File: filepath.Join(dir, headName)}, "%v, so records cut off either end would not show", err)
		}
	} else if err != nil {
		return Report{}, unreadable(err)
	}
	end, torn := Line{File: segmentPath(dir, v.head.Segment), Number: 1}, false
	for _, f := range s.files {
		if torn {
			v.problem(end, "the file ends in the middle of a record")
		}
		if end, torn, err = v.file(f); err != nil {
			return Report{}, err
		}
	}
	v.finish(end, torn)
	for _, hash := range kept {
		if v.unseen[hash] {
			v.problem(Line{File: dir}, "no record has the hash %s: the log was rewritten, or that record has passed retention", hash)
		}
	}
	return v.Report, nil
}

type verifier struct {
	Report
	head   head
	unseen map[string]bool
	last   Line
	hash   string // of last
	// junk counts the lines since last that are not records.
	junk int64
}

// file checks one file, and returns the place after its last record.
func (v *verifier) file(f snapshotFile) (end Line, torn bool, err error) {
	var r Reader
	rest, err := r.scan(f, v.line)
	end = lineOf(f, r.number+1, rest)
	if err == nil && end.Valid {
		err = v.line(end)
		end.Number++
	}
	if v.last.File == f.Name() {
		v.Heads = append(v.Heads, Mark{File: f.Name(), Seq: v.last.Entry.Seq, Hash: v.hash})
	}
	return end, len(rest) > 0 && !end.Valid, err
}

func (v *verifier) line(l Line) error {
	if !l.Valid {
		v.junk++
		v.problem(l, "this line is not a record")
		return nil
	}
	e, hash, want := l.Entry, hashOf(l.Raw), v.last.Entry.Seq+1
	if !v.last.Valid {
		want = min(e.Seq, v.head.First)
	}
	switch {
	case e.Seq < want:
		v.problem(l, "record %d follows record %d: it was inserted or moved", e.Seq, want-1)
	case e.Seq > want+v.junk:
		v.problem(l, "%s before this line: removed or moved", missing(want, e.Seq-1))
	case e.Seq == want && v.last.Valid && e.Prev != v.hash:
		v.problem(v.last, "record %d was changed: its hash is not the prev of the next record", want-1)
	}
	if e.Seq == v.head.Seq && hash != v.head.Hash {
		v.problem(l, "record %d was changed: its hash is not the one in the head file", e.Seq)
	}
	if e.Event == LogRepaired {
		v.Notes = add(v.Notes, l, e.Reason)
	}
	delete(v.unseen, hash)
	v.Records++
	v.last, v.hash, v.junk = l, hash, 0
	return nil
}

func (v *verifier) finish(end Line, torn bool) {
	next := max(v.last.Entry.Seq+1, v.head.First) + v.junk
	if torn {
		v.Notes = add(v.Notes, end, "the last record was left unfinished, as by a kill or a power cut")
		next++
	}
	if next <= v.head.Seq {
		v.problem(end, "%s from the end of the log", missing(next, v.head.Seq))
	}
}

func (v *verifier) problem(at Line, format string, args ...any) {
	v.Problems = add(v.Problems, at, fmt.Sprintf(format, args...))
}

func add(list []Finding, at Line, reason string) []Finding {
	if len(list) == maxFindings {
		return list
	}
	return append(list, Finding{File: at.File, Line: at.Number, Reason: reason})
}

func missing(from, to int64) string {
	if from == to {
		return fmt.Sprintf("record %d is missing", from)
	}
	return fmt.Sprintf("records %d to %d are missing", from, to)
}
