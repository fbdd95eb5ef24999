package hotspot

// A layout has the offsets of the fields that are read, and the sizes of their types.
type layout struct {
	static struct{ heaps, interpreter, callStub, threads, counters, canRedefine uint64 } // addresses

	array   struct{ length, data int } // GrowableArray
	heap    struct{ size, memory, segmentMap, segmentShift, low, limit int }
	block   struct{ size, used int }
	queue   struct{ size, buffer, end int }
	codelet struct{ size, length, description int }

	// From Java 23, a blob has offsets in place of pointers, and an nmethod's tables lie outside the code cache.
	isSplit bool
	blob    struct{ name, length, frameSize, code, mutable, mutableSize, relocationSize int }
	nmethod struct {
		size, method, id, originalPC, deopt, deoptMethodHandle  int
		immutable, metadata, descs, descsEnd, scopes, scopesEnd int
	}
	desc struct{ size, pc, scope int }

	method                struct{ constMethod int }
	constMethod           struct{ size, pool, flags, codeSize, name int }
	pool                  struct{ size, tags, holder, length, sourceFile int }
	class                 struct{ name, pool, loader int }
	loader                struct{ next, isHidden int }
	symbol                struct{ length, body int }
	tagsData, threadCount int
}

// fill returns the name of something that the tables lack, if there is one.
func (l *layout) fill(t tables) (missing string) {
	const largestType = 1 << 12
	address := func(name string) uint64 {
		if t[name] == 0 {
			missing = name
		}
		return t[name]
	}
	// Some fields have had several names.
	get := func(names ...string) int {
		for _, name := range names {
			if value, ok := t[name]; ok && value < largestType {
				return int(value)
			}
		}
		missing = names[0]
		return 0
	}
	l.static.heaps, l.static.interpreter = address("CodeCache::_heaps"), address("AbstractInterpreter::_code")
	l.static.callStub, l.static.counters = address("StubRoutines::_call_stub_return_address"), t["PerfMemory::_prologue"]
	l.static.canRedefine = t["JvmtiExport::_can_hotswap_or_post_breakpoint"]
	l.static.threads, l.threadCount = address("ThreadsSMRSupport::_java_thread_list"), get("ThreadsList::_length")

	l.array.length, l.array.data = get("GrowableArrayBase::_len"), get("GrowableArray<int>::_data")
	l.heap.size, l.heap.memory, l.heap.segmentMap = get("CodeHeap"), get("CodeHeap::_memory"), get("CodeHeap::_segmap")
	l.heap.segmentShift = get("CodeHeap::_log2_segment_size")
	l.heap.low, l.heap.limit = get("VirtualSpace::_low"), get("VirtualSpace::_high_boundary")
	l.block.size, l.block.used = get("HeapBlock"), get("HeapBlock::Header::_used")
	l.queue.size, l.queue.buffer, l.queue.end = get("StubQueue"), get("StubQueue::_stub_buffer"), get("StubQueue::_queue_end")
	l.codelet.size, l.codelet.length = get("InterpreterCodelet"), get("InterpreterCodelet::_size")
	l.codelet.description = get("InterpreterCodelet::_description")

	b, n := &l.blob, &l.nmethod
	b.name, b.length, b.frameSize = get("CodeBlob::_name"), get("CodeBlob::_size"), get("CodeBlob::_frame_size")
	n.size, n.id, n.originalPC = get("nmethod"), get("nmethod::_compile_id"), get("nmethod::_orig_pc_offset")
	n.method, n.descs = get("nmethod::_method", "CompiledMethod::_method"), get("nmethod::_scopes_pcs_offset")
	if _, l.isSplit = t["nmethod::_immutable_data"]; l.isSplit {
		b.code, b.relocationSize = get("CodeBlob::_code_offset"), get("CodeBlob::_relocation_size")
		b.mutable, b.mutableSize = get("CodeBlob::_mutable_data"), get("CodeBlob::_mutable_data_size")
		n.immutable, n.scopesEnd = get("nmethod::_immutable_data"), get("nmethod::_immutable_data_size")
		n.scopes = get("nmethod::_scopes_data_offset")
		n.deopt, n.deoptMethodHandle = get("nmethod::_deopt_handler_offset"), get("nmethod::_deopt_mh_handler_offset")
	} else {
		b.code, n.metadata = get("CodeBlob::_code_begin"), get("nmethod::_metadata_offset")
		n.scopes, n.descsEnd = get("CompiledMethod::_scopes_data_begin"), get("nmethod::_dependencies_offset")
		n.deopt, n.deoptMethodHandle = get("CompiledMethod::_deopt_handler_begin"), get("CompiledMethod::_deopt_mh_handler_begin")
	}
	l.desc.size, l.desc.pc, l.desc.scope = max(1, get("PcDesc")), get("PcDesc::_pc_offset"), get("PcDesc::_scope_decode_offset")

	c, p := &l.constMethod, &l.pool
	l.method.constMethod = get("Method::_constMethod")
	c.size, c.pool, c.name = get("ConstMethod"), get("ConstMethod::_constants"), get("ConstMethod::_name_index")
	c.flags, c.codeSize = get("ConstMethod::_flags._flags", "ConstMethod::_flags"), get("ConstMethod::_code_size")
	p.size, p.tags, p.holder = get("ConstantPool"), get("ConstantPool::_tags"), get("ConstantPool::_pool_holder")
	p.length, p.sourceFile = get("ConstantPool::_length"), get("ConstantPool::_source_file_name_index")
	l.class.name, l.class.pool = get("Klass::_name"), get("InstanceKlass::_constants")
	l.class.loader, l.loader.next = get("Klass::_class_loader_data"), get("ClassLoaderData::_next")
	l.loader.isHidden = get("ClassLoaderData::_has_class_mirror_holder")
	l.symbol.length, l.symbol.body, l.tagsData = get("Symbol::_length"), get("Symbol::_body"), get("Array<u1>::_data")
	return missing
}
