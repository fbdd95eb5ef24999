package kernel

import (
	"bytes"
	"os"
	"slices"
	"sync"
	"time"
)

// Live gives the symbols of the running kernel, and reads them again when its modules have changed.
type Live struct {
	current func() *Symbols
	modules []byte
	checked time.Time
}

// Load starts to read the symbols in the background, since the kernel takes a while to list them.
func (l *Live) Load() {
	l.modules, l.checked = moduleList(), time.Now()
	l.current = sync.OnceValue(func() *Symbols { return ReadFile("/proc/kallsyms") })
	go l.current()
}

// ReadFile is like [Read]. It also returns nil if the file cannot be read.
func ReadFile(path string) *Symbols {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	return Read(file)
}

// For returns the symbols by which to name some addresses.
func (l *Live) For(addresses []uint64) *Symbols {
	const checkInterval = time.Second
	s := l.current()
	if s != nil && time.Since(l.checked) > checkInterval && slices.ContainsFunc(addresses, func(a uint64) bool { return !s.InCore(a) }) {
		if l.checked = time.Now(); !bytes.Equal(moduleList(), l.modules) {
			l.Load()
		}
	}
	return l.current()
}

// moduleList returns the names and the addresses of the modules, without their counts of users.
func moduleList() (list []byte) {
	text, _ := os.ReadFile("/proc/modules") // a kernel may have none
	for line := range bytes.Lines(text) {
		if fields := bytes.Fields(line); len(fields) > 5 {
			list = append(append(list, fields[0]...), fields[5]...)
		}
	}
	return list
}
