// Package kernel names the frames of kernel stacks. Addresses stay inside it: only names come out.
package kernel

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Object is the object of every kernel function, and the one name that they have where they have no other.
const Object = "[kernel]"

const (
	maxSymbols   = 1 << 20
	maxNameBytes = 32 << 20 // of all names together
	pageSize     = 4 << 10
)

// Symbols are a kernel's functions. A nil Symbols knows none.
type Symbols struct {
	symbols []symbol // in order of address
	names   []byte

	// Text is the address of the symbol _text, by which a recording tells where the kernel was placed.
	Text    uint64
	coreEnd uint64
}

type symbol struct {
	address uint64
	name    uint32 // the offset of its name
	length  uint16 // of its name
	module  uint16 // 0 for the kernel itself
}

// Read parses the format of /proc/kallsyms. It returns nil if the addresses are hidden.
func Read(r io.Reader) *Symbols {
	s, modules := new(Symbols), map[string]uint16{"": 0}
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), 64<<10)
	for lines.Scan() && len(s.symbols) < maxSymbols && len(s.names) < maxNameBytes && len(modules) <= math.MaxUint16 {
		number, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		if len(rest) < 3 || !bytes.ContainsAny(rest[:1], "tTwW") {
			continue
		}
		address, _ := strconv.ParseUint(string(number), 16, 64)
		if address == 0 {
			return nil
		}
		name, module, _ := bytes.Cut(rest[2:], []byte("\t"))
		if string(name) == "_text" {
			s.Text = address
		}
		if len(name) == 0 || bytes.HasPrefix(name, []byte("__pfx_")) || name[0] == '$' || len(name)+len(module) > 512 { // padding, and arm64's marks
			continue
		}
		if _, ok := modules[string(module)]; !ok {
			modules[string(module)] = uint16(len(modules))
		}
		if len(module) == 0 {
			s.coreEnd = max(s.coreEnd, address)
		}
		s.symbols = append(s.symbols, symbol{address, uint32(len(s.names)), uint16(len(name)), modules[string(module)]})
		s.names = append(s.names, name...)
	}
	if len(s.symbols) == 0 {
		return nil
	}
	slices.SortStableFunc(s.symbols, func(a, b symbol) int { return cmp.Compare(a.address, b.address) })
	// Of the names at one address the kernel lists the function's first, and then those of sections that start there.
	s.symbols = slices.CompactFunc(s.symbols, func(a, b symbol) bool { return a.address == b.address })
	s.symbols, s.names = slices.Clone(s.symbols), slices.Clone(s.names) // without the spare capacity
	return s
}

// InCore reports whether an address is in the kernel itself, whose symbols never change, and not in a module.
func (s *Symbols) InCore(address uint64) bool {
	return s != nil && address <= s.coreEnd && s.symbols[max(0, s.before(address))].module == 0 && address >= s.symbols[0].address
}

func (s *Symbols) before(address uint64) int {
	return sort.Search(len(s.symbols), func(i int) bool { return s.symbols[i].address > address }) - 1
}

// Name returns the function at an address, or "" if that is not known.
func (s *Symbols) Name(address uint64) string {
	if s == nil {
		return ""
	}
	i := s.before(address)
	if i < 0 {
		return ""
	}
	// Symbols have no sizes. The last of a module is taken to end with its page, and so is a BPF program.
	found := s.symbols[i]
	name := string(s.names[found.name:][:found.length])
	isLast := i+1 == len(s.symbols) || s.symbols[i+1].module != found.module || strings.HasPrefix(name, "bpf_prog_") && found.module != 0
	if isLast && address/pageSize != found.address/pageSize {
		return ""
	}
	return name
}

// IsInterrupt reports whether a function begins work that merely landed on the thread that was running:
// an interrupt, or the deferred work of one.
func IsInterrupt(function string) bool {
	for _, prefix := range []string{
		"asm_sysvec_", "asm_common_interrupt", "asm_spurious_interrupt", "asm_exc_nmi", "asm_exc_xen_hypervisor_callback", "fred_extint",
		"el0t_64_irq", "el1h_64_irq", "el0t_64_fiq", "el1h_64_fiq", "el0_irq", "el1_irq",
		"do_softirq", "__do_softirq", "handle_softirqs",
	} {
		if strings.HasPrefix(function, prefix) {
			return true
		}
	}
	return false
}

// SchedulerTimer returns the function that the timer of the scheduler's clock runs, or 0 if that is not known.
func (s *Symbols) SchedulerTimer() uint64 {
	if s == nil {
		return 0
	}
	// Before Linux 6.7, the last name was that of another function.
	for _, name := range []string{"tick_sched_timer", "tick_nohz_highres_handler", "tick_nohz_handler"} {
		for _, symbol := range s.symbols {
			if string(s.names[symbol.name:][:symbol.length]) == name {
				return symbol.address
			}
		}
	}
	return 0
}

// Interrupted returns what an interrupt interrupted, given the frames of its handler, innermost first. That is nothing
// if it came from user space.
func (s *Symbols) Interrupted(frames []uint64) []uint64 {
	isEntry := func(address uint64) bool {
		name := s.Name(address - 1)
		return IsInterrupt(name) && name != "fred_extint" && !strings.HasSuffix(name, "_handler") || strings.HasPrefix(name, "asm_fred_entrypoint")
	}
	if i := slices.IndexFunc(frames, isEntry); i >= 0 {
		return frames[i+1:]
	}
	return nil
}
