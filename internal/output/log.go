package output

import (
	"errors"
	"os"

	"phased/internal/output/outfile"
)

// A Log appends lines to a file. When the file is rotated away it starts a new one.
type Log struct {
	path    string
	file    *os.File
	midLine bool // the file ends in the middle of a line
}

// OpenLog opens a log for appending. A new log is not readable by others, since it shows function names.
func OpenLog(path string) (*Log, error) {
	l := &Log{path: path}
	if err := l.open(); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Log) open() error {
	file, err := outfile.Append(l.path, 0o640)
	if err != nil {
		return err
	}
	if l.file != nil {
		_ = l.file.Close() // each write has already reported its own error
	}
	l.file, l.midLine = file, endsMidLine(l.path)
	return nil
}

func endsMidLine(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return errors.Join(err, file.Close()) == nil && last[0] != '\n'
}

// Write appends one line.
func (l *Log) Write(line []byte) (int, error) {
	named, err := os.Stat(l.path)
	if opened, _ := l.file.Stat(); err != nil || !os.SameFile(named, opened) {
		_ = l.open() // the old file is better than none
	}
	if l.midLine {
		if _, err := l.file.WriteString("\n"); err != nil {
			return 0, err
		}
	}
	n, err := l.file.Write(line)
	l.midLine = 0 < n && n < len(line)
	return n, err
}

// Close closes the file.
func (l *Log) Close() error { return l.file.Close() }
