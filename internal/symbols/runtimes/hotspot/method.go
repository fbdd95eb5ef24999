package hotspot

import (
	"time"

	"phased/internal/symbols/runtimes"
)

// A method is what was read of one of the VM's Methods.
type method struct {
	runtimes.Function
	hidden    bool
	permanent bool // its class is never unloaded
	bytecode  span

	since      time.Duration // it may not have been there at an earlier tick
	generation int
}

// A pool is what was read of a class and its constant pool.
type pool struct {
	class, file string
	tags        uint64
	length      int
	permanent   bool
	generation  int
}

// methodAt returns the method that was at an address at the tick, or nil if that cannot be known.
func (v *vm) methodAt(address uint64) *method {
	m, _ := v.methods.Get(address)
	if m == nil || m.generation != v.classes.generation {
		m = v.refreshMethod(address, m)
	}
	if m == nil || v.tick < m.since {
		return nil
	}
	return m
}

// refreshMethod reads a method, and compares it with what was there before, which may be nil.
func (v *vm) refreshMethod(address uint64, old *method) *method {
	generation := v.classes.generation
	m := v.readMethod(address)
	if m == nil {
		return nil
	}
	// What takes an unloaded method's place, and fits its frames, is a copy of it, and so can be unloaded too.
	if !m.permanent && !m.hidden {
		m.since = v.knownSince()
	}
	switch {
	case old == nil:
	case old.Method == m.Method && old.bytecode == m.bytecode:
		m = old
	default:
		m.since = runtimes.Now()
	}
	// A class that was running only before the last unloading may be about to be freed.
	if m.permanent || v.tick >= v.classes.changedAt {
		m.generation = generation
	}
	v.methods.Put(address, m)
	v.held += 200 + len(m.Function.Function) + len(m.Path)
	return m
}

func (v *vm) readMethod(address uint64) *method {
	const hasLineNumbers = 1
	link, l := address+uint64(v.method.constMethod), &v.constMethod
	start := v.pointer(link)
	fields := v.read(start, l.size)
	if fields == nil {
		return nil
	}
	p := v.poolAt(fields.Uint64(l.pool))
	if p == nil {
		return nil
	}
	name := v.constant(fields.Uint64(l.pool), p, fields.Uint16(l.name))
	m := &method{bytecode: span{start + uint64(l.size), int(fields.Uint16(l.codeSize))}, hidden: isHidden(p.class)}
	m.Method, m.permanent = describe(p.class, name, p.file), p.permanent
	if fields.Uint16(l.flags)&hasLineNumbers != 0 {
		m.Start = v.firstLine(m.bytecode.start + uint64(m.bytecode.size))
	}
	if name == "" || v.pointer(link) != start {
		return nil
	}
	return m
}

// firstLine reads the first entry of a table of line numbers. It is a byte if the numbers are small.
func (v *vm) firstLine(address uint64) uint64 {
	const escape, longestEntry = 0xff, 11
	entry := v.read(address, longestEntry)
	if len(entry) == 0 || entry[0] != escape {
		return uint64(entry.Uint16(0) & 7)
	}
	s := v.stream(entry[1:])
	s.next()                     // the bytecode's index
	return uint64(s.next() >> 1) // the lowest bit is the sign
}

// poolAt returns nil unless a constant pool is at the address. The test is that its class has one that leads back to
// that class. That is another pool once the class has been redefined.
func (v *vm) poolAt(address uint64) *pool {
	if p, ok := v.pools.Get(address); ok && p.generation == v.classes.generation {
		return p
	}
	fields := v.read(address, v.pool.size)
	class := fields.Uint64(v.pool.holder)
	p := &pool{tags: fields.Uint64(v.pool.tags), length: int(fields.Uint32(v.pool.length))}
	isClass := func() bool {
		return class != 0 && v.pointer(v.pointer(class+uint64(v.class.pool))+uint64(v.pool.holder)) == class
	}
	if !isClass() {
		return nil
	}
	file := fields.Uint16(v.pool.sourceFile) // 0 if the class names none
	p.class, p.file = v.symbolAt(v.pointer(class+uint64(v.class.name))), v.constant(address, p, file)
	if p.class == "" || p.file == "" && file != 0 || !isClass() {
		return nil
	}
	if p.permanent = v.isBuiltIn(v.pointer(class + uint64(v.class.loader))); p.permanent || v.tick >= v.classes.changedAt {
		p.generation = v.classes.generation
		v.pools.Put(address, p)
		v.held += 100 + len(p.class) + len(p.file)
	}
	return p
}

// isBuiltIn reports whether a ClassLoaderData is that of the boot, platform or application loader. They are the oldest
// three that are not a hidden class's own, and each leads to the next older.
func (v *vm) isBuiltIn(loader uint64) bool {
	const builtIn, maxSteps = 3, 32
	l, found := &v.loader, 0
	for range maxSteps {
		fields := v.read(loader, max(l.next, l.isHidden)+8)
		if uint8(fields.Uint16(l.isHidden)) == 0 {
			found++
		}
		if fields == nil || found == 0 || found > builtIn {
			return false
		}
		if loader = fields.Uint64(l.next); loader == 0 {
			return true
		}
	}
	return false
}

// constant returns a name from a constant pool, or "".
func (v *vm) constant(address uint64, p *pool, index uint16) string {
	const utf8Tag = 1
	if int(index) >= p.length || v.read(p.tags+uint64(v.tagsData)+uint64(index), 1).Uint16(0) != utf8Tag {
		return ""
	}
	return v.symbolAt(v.pointer(address + uint64(v.pool.size) + 8*uint64(index)))
}

// symbolAt returns a Symbol's text, or "" if it is no name.
func (v *vm) symbolAt(address uint64) string {
	length := v.read(address, v.symbol.body).Uint16(v.symbol.length)
	if length == 0 || length > runtimes.MaxName {
		return ""
	}
	symbol := v.read(address, v.symbol.body+int(length))
	if symbol.Uint16(v.symbol.length) != length {
		return ""
	}
	if name := fromModifiedUTF8(symbol[v.symbol.body:]); runtimes.IsName(name) {
		return name
	}
	return ""
}
