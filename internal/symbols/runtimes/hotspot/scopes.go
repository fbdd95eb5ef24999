package hotspot

import (
	"cmp"
	"slices"

	"phased/internal/symbols/runtimes"
)

// A scope is a method as it was inlined at one call, or else the method that was compiled.
type scope struct {
	caller *scope
	call   uint32 // the index of the caller's bytecode
	depth  int32
	method uint64
}

// commonScope returns the innermost scope that holds both, or nil.
func commonScope(a, b *scope) *scope {
	for a != b && a != nil && b != nil {
		if a.depth < b.depth {
			a, b = b, a
		}
		a = a.caller
	}
	if a != b {
		return nil
	}
	return a
}

// A desc is a PcDesc: the scope at one address. By default only calls, safepoint polls and null checks have one.
type desc struct {
	pc    uint64
	scope *scope
}

// descAt returns the index of the first desc at or after an address, and whether it is at it.
func (b *blob) descAt(pc uint64) (int, bool) {
	return slices.BinarySearchFunc(b.descs, pc, func(d desc, pc uint64) int { return cmp.Compare(d.pc, pc) })
}

// readDescs returns an nmethod's descs in order.
func (v *vm) readDescs(b *blob, header runtimes.Fields) (descs []desc) {
	const largestTable = 2 << 20
	table := func(start, end uint64) runtimes.Fields {
		if end-start > largestTable || end == start {
			return nil
		}
		return v.read(start, int(end-start))
	}
	offset := func(field int) uint64 { return uint64(header.Uint32(field)) }
	d, n := scopeDecoder{vm: v, places: map[uint32]place{}, scopes: map[scope]*scope{}}, &v.nmethod
	var entries runtimes.Fields
	if v.isSplit {
		immutable, mutable := header.Uint64(n.immutable), header.Uint64(v.blob.mutable)
		d.metadata = table(mutable+offset(v.blob.relocationSize), mutable+offset(v.blob.mutableSize))
		d.data = table(immutable+offset(n.scopes), immutable+offset(n.scopesEnd))
		entries = table(immutable+offset(n.descs), immutable+offset(n.scopes))
	} else {
		d.metadata = table(b.start+offset(n.metadata), header.Uint64(n.scopes))
		d.data = table(header.Uint64(n.scopes), b.start+offset(n.descs))
		entries = table(b.start+offset(n.descs), b.start+offset(n.descsEnd))
	}
	for at := 0; at+v.desc.size <= len(entries); at += v.desc.size {
		pc, s := b.code+uint64(entries.Uint32(at+v.desc.pc)), d.placeAt(entries.Uint32(at+v.desc.scope), 0).scope
		if s != nil && b.contains(pc) && (descs == nil || pc > descs[len(descs)-1].pc) {
			descs = append(descs, desc{pc, s})
		}
	}
	v.held += 32 * len(d.scopes)
	return descs
}

// A place is one bytecode in a scope.
type place struct {
	scope    *scope
	bytecode uint32
}

// A scopeDecoder makes one scope for each call that was inlined, however many descs lie in it.
type scopeDecoder struct {
	vm             *vm
	data, metadata runtimes.Fields
	places         map[uint32]place
	scopes         map[scope]*scope
}

// placeAt decodes a record. That gives the offset of its caller's record, its method's index, and its bytecode's.
func (d *scopeDecoder) placeAt(offset uint32, nesting int) place {
	const deepest = 256
	p, known := d.places[offset]
	if known || offset == 0 || int(offset) >= len(d.data) || nesting > deepest {
		return p
	}
	record := d.vm.stream(d.data[offset:])
	callerAt := record.next()
	s := scope{method: d.metadata.Uint64(8 * (int(record.next()) - 1))}
	if callerAt != 0 {
		caller := d.placeAt(callerAt, nesting+1)
		if caller.scope == nil || caller.scope.depth >= deepest {
			d.places[offset] = p
			return p
		}
		s.caller, s.call, s.depth = caller.scope, caller.bytecode, caller.scope.depth+1
	}
	if d.scopes[s] == nil {
		d.scopes[s] = &s
	}
	p = place{d.scopes[s], record.next()}
	d.places[offset] = p
	return p
}

// A stream holds numbers in the VM's UNSIGNED5 encoding. From Java 20, that adds one to each byte.
type stream struct {
	rest   []byte
	excess uint32
}

func (v *vm) stream(b []byte) stream {
	if v.version >= 20 {
		return stream{b, 1}
	}
	return stream{b, 0}
}

func (s *stream) next() (sum uint32) {
	const longest, firstContinuing = 5, 192
	for i := 0; i < longest && len(s.rest) > 0; i++ {
		b := uint32(s.rest[0])
		if s.rest, sum = s.rest[1:], sum+(b-s.excess)<<(6*i); b < firstContinuing {
			break
		}
	}
	return sum
}
