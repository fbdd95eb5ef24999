package addrspace

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"phased/internal/proc/stall"
	"phased/internal/symbols/object"
)

const (
	perfMapInterval = 100 * time.Millisecond // the shortest time between two checks of the file
	longestInterval = 4 * time.Second        // the longest, reached while checks find nothing new
	maxPerfMapRead  = 64 << 20               // if more bytes than this are unread, the older ones are skipped
	maxJITFunctions = 1 << 18                // beyond this, the older half is forgotten
)

// A perfMap is the functions that a JIT compiler has listed in /tmp/perf-PID.map, a line for each:
// start and size in hexadecimal, then the name.
type perfMap struct {
	functions  []jitFunction   // in order, and disjoint
	overloaded map[string]bool // the names that have several lists of parameters
	lines      uint64          // accepted so far

	file      fs.FileInfo
	consumed  int64 // up to the end of the last whole line
	nextCheck time.Time
	earliest  time.Time // the earliest time for a check that new code prompts
	interval  time.Duration
	calls     uint8
}

type jitFunction struct {
	object.Function
	parameters string
	line       uint64
}

func (p *perfMap) functionAt(address uint64) (object.Function, bool) {
	i := sort.Search(len(p.functions), func(i int) bool { return p.functions[i].End > address })
	if i == len(p.functions) || p.functions[i].Start > address {
		return object.Function{}, false
	}
	f := p.functions[i]
	if p.overloaded[f.Name] {
		f.Name += f.parameters
	}
	return f.Function, true
}

// due reports true on every 64th call, so that the hot path seldom has to read the clock.
func (p *perfMap) due() bool {
	p.calls++
	return p.calls%64 == 0
}

// refresh reads what has been added to the file, unless it was checked recently, and reports whether anything
// changed. With newCode it checks sooner, because otherwise a new phase would get an outdated name.
func (p *perfMap) refresh(from originChain, newCode bool) (changed bool) {
	if now := time.Now(); now.Before(p.nextCheck) && (!newCode || p.file == nil || now.Before(p.earliest)) {
		return false
	}
	began := time.Now()
	if file, err := from.openPerfMap(); err == nil {
		changed = p.readNew(file)
		file.Close()
	}
	if p.interval = min(max(2*p.interval, perfMapInterval), longestInterval); changed {
		p.interval = perfMapInterval
	}
	// Wait in proportion to the time spent, so that reading stays a small share of phased's time however the file
	// grows.
	now, rest := time.Now(), 50*time.Since(began)
	p.nextCheck, p.earliest = now.Add(max(p.interval, rest)), now.Add(max(perfMapInterval, rest))
	return changed
}

func (p *perfMap) readNew(file *stall.File) (changed bool) {
	info := file.Info
	if p.file != nil && (!os.SameFile(p.file, info) || info.Size() < p.consumed) {
		p.functions, p.consumed, changed = nil, 0, true
	}
	p.file = info
	if info.Size() == p.consumed {
		return changed
	}
	from, before := max(p.consumed, info.Size()-maxPerfMapRead), p.lines
	p.consumed = from + p.parse(io.NewSectionReader(file, from, info.Size()-from), from > p.consumed)
	return changed || p.lines != before
}

// parse adds the functions on the complete lines in r, and returns the bytes consumed. With midLine, it skips the
// first line.
func (p *perfMap) parse(r io.Reader, midLine bool) (consumed int64) {
	var added []jitFunction
	for lines := bufio.NewReaderSize(r, 32<<10); ; {
		line, err := lines.ReadSlice('\n')
		tooLong := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !tooLong {
			break
		}
		consumed += int64(len(line))
		if f, ok := parseJITFunction(line); ok && !midLine {
			p.lines++
			f.line = p.lines
			added = append(added, f)
		}
		midLine = tooLong
		if len(added) == maxJITFunctions/2 {
			p.merge(added)
			added = added[:0]
		}
	}
	p.merge(added)
	p.findOverloads()
	return consumed
}

func (p *perfMap) findOverloads() {
	p.overloaded = map[string]bool{}
	seen := map[string]string{}
	for _, f := range p.functions {
		if f.parameters == "" {
			continue
		}
		if other, ok := seen[f.Name]; ok && other != f.parameters {
			p.overloaded[f.Name] = true
		}
		seen[f.Name] = f.parameters
	}
}

func parseJITFunction(line []byte) (jitFunction, bool) {
	var numbers [2]uint64
	for i := range numbers {
		var field []byte
		field, line, _ = bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		if len(field) == 0 || len(field) > len("0x0123456789abcdef") {
			return jitFunction{}, false
		}
		var err error
		if numbers[i], err = strconv.ParseUint(string(bytes.TrimPrefix(field, []byte("0x"))), 16, 64); err != nil {
			return jitFunction{}, false
		}
	}
	name := bytes.TrimSpace(line)
	entry := string(name[:min(len(name), object.MaxName)])
	f := jitFunction{Function: object.Function{Start: numbers[0], End: numbers[0] + numbers[1], Name: jitName(entry)}}
	if at := strings.Index(entry, f.Name+"("); at >= 0 {
		f.parameters = entry[at+len(f.Name):]
	}
	return f, f.Start < f.End
}

// merge adds functions. Of two that overlap, the earlier line is dropped: its code was overwritten.
func (p *perfMap) merge(added []jitFunction) {
	if len(added) == 0 {
		return
	}
	slices.SortFunc(added, func(a, b jitFunction) int { return cmp.Compare(a.Start, b.Start) })

	// Merge the two sorted lists from their ends, which needs no extra buffer.
	old := len(p.functions)
	p.functions = append(p.functions, added...)
	all := p.functions
	for left := len(added); left > 0; {
		if old > 0 && all[old-1].Start > added[left-1].Start {
			all[old+left-1] = all[old-1]
			old--
		} else {
			all[old+left-1] = added[left-1]
			left--
		}
	}

	kept := all[:0]
	for _, f := range all {
		if last := len(kept) - 1; last < 0 || kept[last].End <= f.Start {
			kept = append(kept, f)
		} else if kept[last].line < f.line {
			kept[last] = f
		}
	}
	if len(kept) > maxJITFunctions {
		kept = slices.DeleteFunc(kept, func(f jitFunction) bool { return f.line+maxJITFunctions/2 <= p.lines })
	}
	p.functions = kept
}

// jitName reduces an entry of a perf map to the bare function name, like the names of native code. The result
// stays the same when the function is recompiled at another tier.
func jitName(entry string) string {
	// V8: "JS:*fib app.js:2:13", where the star is the tier.
	switch kind, rest, _ := strings.Cut(entry, ":"); kind {
	case "JS", "LazyCompile", "Function":
		if name := strings.TrimLeft(rest, "~^+*' "); name != "" {
			return name
		}
	}
	// HotSpot: "int java.lang.String.indexOf(int, int)".
	if head, _, ok := strings.Cut(entry, "("); ok && strings.HasSuffix(entry, ")") {
		if _, name, _ := strings.Cut(head, " "); strings.Contains(name, ".") && !strings.Contains(name, " ") && !strings.Contains(head, ":") {
			return name
		}
	}
	return entry
}
