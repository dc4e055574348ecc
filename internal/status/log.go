package status

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// maxLog is the size at which a log becomes the older of a server's two files.
const maxLog = 1 << 20

func logPath(state, server string) string { return filepath.Join(state, "logs", server+".log") }

// Log keeps a server's stderr, beside other processes that run the same server.
type Log struct {
	path string
	mu   sync.Mutex
}

// NewLog makes no file until there is something to keep.
func NewLog(state, server string) *Log { return &Log{path: logPath(state, server)} }

// Write appends one line, with the time in front. The file is opened each time,
// since another process may have rotated it.
func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if info, err := os.Stat(l.path); err != nil {
		if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
			return 0, err
		}
	} else if info.Size() >= maxLog {
		if err := os.Rename(l.path, l.path+".1"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
	}
	f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	_, err = f.Write(append(time.Now().UTC().AppendFormat(nil, "2006-01-02T15:04:05.000Z "), line...))
	return len(line), errors.Join(err, f.Close())
}

// Logged lists the servers that have a log.
func Logged(state string) (servers []string) {
	entries, _ := os.ReadDir(filepath.Dir(logPath(state, "")))
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name(), ".log"); ok {
			servers = append(servers, name)
		}
	}
	return servers
}

// Line is one line of a server's stderr.
type Line struct {
	Time string `json:"time"`
	Text string `json:"text"`
}

// LogReader reads a server's log from its oldest line.
type LogReader struct {
	path   string
	file   os.FileInfo // the one read last
	offset int64
}

// NewLogReader reads nothing yet.
func NewLogReader(state, server string) *LogReader { return &LogReader{path: logPath(state, server)} }

// Found reports whether Read has met a file.
func (r *LogReader) Found() bool { return r.file != nil }

// Read returns the whole lines that were written since the last call.
func (r *LogReader) Read() ([]Line, error) {
	var files []*os.File
	var infos []os.FileInfo
	first, offset := 0, int64(0)
	for _, path := range []string{r.path + ".1", r.path} {
		f, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return nil, err
		}
		if r.file != nil && os.SameFile(info, r.file) && info.Size() >= r.offset {
			first, offset = len(files), r.offset
		}
		files, infos = append(files, f), append(infos, info)
	}
	var lines []Line
	for i := first; i < len(files); i, offset = i+1, 0 {
		data, err := io.ReadAll(io.NewSectionReader(files[i], offset, infos[i].Size()-offset))
		if err != nil {
			return nil, err
		}
		data = data[:bytes.LastIndexByte(data, '\n')+1]
		r.file, r.offset = infos[i], offset+int64(len(data))
		for line := range bytes.Lines(data) {
			stamp, text, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
			lines = append(lines, Line{Time: string(stamp), Text: string(text)})
		}
	}
	return lines, nil
}
