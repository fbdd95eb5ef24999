package lookahead

import "phased/bpf"

// TranslateIn is like [Cache.Translate] for an address in a module. The translation serves every process that has a
// module of that code id, wherever that lies.
func (c *Cache) TranslateIn(module bpf.Module, code Code, address uint64) {
	c.Translate(module.CodeId, moduleCode{code, module.Start, uint64(module.Size)}, address-module.Start)
}

// moduleCode is a module's code, by offset.
type moduleCode struct {
	process     Code
	start, size uint64
}

func (m moduleCode) Read(offset uint64, buf []byte) int {
	if offset >= m.size {
		return 0
	}
	return m.process.Read(m.start+offset, buf[:min(uint64(len(buf)), m.size-offset)])
}

func (m moduleCode) Function(offset uint64) (start, end uint64, ok bool) {
	start, end, ok = m.process.Function(m.start + offset)
	return start - m.start, end - m.start, ok && start >= m.start && offset < m.size
}

func (moduleCode) Volatile(uint64) bool { return false }
