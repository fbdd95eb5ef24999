package word

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A Method is the code that one method number stands for: a function, one part of a long function,
// or a slice of code in which no function is known.
type Method struct {
	Function string // demangled, without parameters; a nameless one is "object+0xstart"
	Object   string // base name of the file, or "[jit]", "[vdso]" or "[unknown]"
	Path     string // path of the file, as the process sees it
	BuildID  string // in hexadecimal
	Start    uint64 // file offset of the function's first byte; its address where there is no file
	Part     int    // which piece of [MethodSize] bytes this is, counted from the function's start
	Origin   Origin
}

// IsNameless reports whether the function is known only by its object, or by an offset into that.
func (m Method) IsNameless() bool {
	return m.Function == m.Object || strings.HasPrefix(m.Function, m.Object+"+0x")
}

// An Origin tells machine code from the functions of a script: of Python, Java or JavaScript. For those, Object is the
// base name of the source file, Path is its path, and Start is the function's first line. Path and Start may be absent.
type Origin uint8

// These are the origins.
const (
	Native        Origin = iota
	Script               // the program's own
	ScriptLibrary        // the standard library's, or an installed package's
)

const methodNumbers = 1 << 16

// A Table numbers methods in the order in which it first sees them. Once every number is taken, a
// new method gets the one that was least recently used.
//
// The zero value is an empty table. A Table is not safe for concurrent use.
type Table struct {
	numbers map[Method]uint16 // made at the first call of Number, since a replay has no need of it
	methods []Method
	slots   []slot // parallel to methods, and kept apart so that Use touches little memory
	now     uint64 // a logical clock that advances whenever a number is used

	oldestFirst []uint16 // candidates for reuse, in their order at the time sortedAt
	sortedAt    uint64
}

type slot struct {
	lastUse uint64
	version uint32
}

// NewTable returns an empty table.
func NewTable() *Table { return new(Table) }

// Number returns the number of m, giving it one if it has none. It counts as a use of that number.
func (t *Table) Number(m Method) uint16 {
	if t.numbers == nil {
		t.numbers = make(map[Method]uint16)
		for number, slot := range t.slots {
			if slot.version != 0 {
				t.numbers[t.methods[number]] = uint16(number)
			}
		}
	}
	number, ok := t.numbers[m]
	if !ok {
		number = t.spareNumber()
		t.Define(number, m)
	}
	t.touch(number)
	return number
}

// Method returns the method that has the number, or the zero Method if none has.
func (t *Table) Method(number uint16) Method {
	if int(number) >= len(t.methods) {
		return Method{}
	}
	return t.methods[number]
}

// Named is like [Table.Method], but calls a nameless method "method N" after its number.
func (t *Table) Named(number uint16) Method {
	m := t.Method(number)
	if m.Function == "" {
		m.Function = "method " + strconv.Itoa(int(number))
	}
	return m
}

// Define assigns the given number to m. It is for replaying a trace, which stores the numbers.
func (t *Table) Define(number uint16, m Method) {
	for len(t.slots) <= int(number) {
		t.methods = append(t.methods, Method{})
		t.slots = append(t.slots, slot{})
	}
	if old := t.methods[number]; old != m || t.slots[number].version == 0 {
		if t.numbers[old] == number {
			delete(t.numbers, old)
		}
		t.methods[number] = m
		t.slots[number].version++
	}
	if t.numbers != nil {
		t.numbers[m] = number
	}
	t.touch(number)
}

// Version returns a value that changes whenever the number is given to another method. It is zero
// for a number that has never been given out.
func (t *Table) Version(number uint16) uint32 {
	if int(number) >= len(t.slots) {
		return 0
	}
	return t.slots[number].version
}

// Use reports whether the number still has the given [Table.Version], and if so counts a use of it. A cache of
// words calls Use on every hit, which keeps the numbers in those words from being reused.
func (t *Table) Use(number uint16, version uint32) bool {
	if version == 0 || t.Version(number) != version {
		return false
	}
	t.touch(number)
	return true
}

func (t *Table) touch(number uint16) {
	t.now++
	t.slots[number].lastUse = t.now
}

// spareNumber returns a new number, or else the least recently used one. The numbers are sorted by age only when
// the candidates run out, so each use has only to note the time.
func (t *Table) spareNumber() uint16 {
	if len(t.slots) < methodNumbers {
		return uint16(len(t.slots))
	}
	for {
		if len(t.oldestFirst) == 0 {
			t.sortByAge()
		}
		number := t.oldestFirst[0]
		t.oldestFirst = t.oldestFirst[1:]
		if t.slots[number].lastUse <= t.sortedAt {
			return number
		}
	}
}

func (t *Table) sortByAge() {
	t.oldestFirst, t.sortedAt = make([]uint16, methodNumbers), t.now
	for number := range t.oldestFirst {
		t.oldestFirst[number] = uint16(number)
	}
	slices.SortFunc(t.oldestFirst, func(a, b uint16) int {
		return cmp.Compare(t.slots[a].lastUse, t.slots[b].lastUse)
	})
}
