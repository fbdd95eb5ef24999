package cpython

import (
	"path"
	"regexp"
	"strings"

	"phased/internal/symbols/runtimes"
	"phased/word"
)

// names are what a process and its forks have learnt of their code objects.
type names struct {
	functions          runtimes.Cache[uint64, *function] // by stamp
	packages           runtimes.Cache[string, bool]      // whether each folder is one
	codeType, textType uint64                            // once they have been checked
}

// A function has no name if its code object could not be read.
type function struct {
	runtimes.Function
	isShim bool
	skips  int // uses before it is read again
}

// function returns the function of a frame that was listed at the tick.
func (in *interpreter) function(address, stamp uint64) *function {
	// Code that has been freed is in many of the samples that are waiting to be read.
	const skipsAfterFailure = 32
	f, known := in.functions.Get(stamp)
	if known && f.Origin != word.Native {
		return f
	} else if known && f.skips > 0 {
		f.skips--
		return f
	}
	f = &function{skips: skipsAfterFailure}
	c, ok := in.readStamped(&in.heap, address, stamp)
	if !ok && in.parent != nil { // a worker that has ended had most of its code from its parent
		c, ok = in.readStamped(in.parent, address, stamp)
	}
	if name, file := c.name.String(), c.file.String(); ok && runtimes.IsName(name) && runtimes.IsName(file) {
		if module, origin, ok := in.module(file); ok {
			f.Method = word.Method{Function: module + "." + name, Object: path.Base(file), Path: file, Start: uint64(c.line), Origin: origin}
			// From 3.13, a call of a class that has become hot goes through a frame of the interpreter's own.
			f.isShim = name == "__init__" && file == name
		}
	}
	in.functions.Put(stamp, f)
	return f
}

// readStamped reads a code object, and reports whether it is still what it was at the tick. The stamp covers only the
// end of a long string, so it is read twice.
func (n *names) readStamped(h *heap, address, stamp uint64) (codeObject, bool) {
	c := h.readCode(address)
	if c.stamp() != stamp {
		return c, false
	}
	if n.codeType == 0 && h.isType(c.kind, "code") && h.isType(c.name.kind, "str") {
		n.codeType, n.textType = c.kind, c.name.kind
	}
	isTyped := func(c codeObject) bool {
		return n.codeType != 0 && c.kind == n.codeType && c.name.kind == n.textType && c.file.kind == n.textType
	}
	again := h.readCode(address)
	return c, isTyped(c) && isTyped(again) && again.stamp() == stamp &&
		string(again.name.data) == string(c.name.data) && string(again.file.data) == string(c.file.data)
}

// installed matches a path up to the folder from which the standard library or an installed package is imported.
var installed = regexp.MustCompile(`^.*/((site|dist)-packages|lib(64)?/python3\.?\d+t?(\.zip)?)/`)

// module returns the name by which a file is imported. It fails if the process's files are not answering.
func (in *interpreter) module(file string) (name string, _ word.Origin, ok bool) {
	const deepest = 16
	if frozen, ok := strings.CutPrefix(file, "<frozen "); ok {
		return strings.TrimSuffix(frozen, ">"), word.ScriptLibrary, true
	}
	if root := installed.FindString(file); root != "" {
		return dotted(file[len(root):]), word.ScriptLibrary, true
	}
	folder, name := path.Split(file)
	for depth := 0; depth < deepest && len(folder) > 1; depth++ {
		isPackage, known := in.packages.Get(folder)
		if !known && path.IsAbs(folder) {
			if isPackage, known = in.space.HasFile(folder + "__init__.py"); !known {
				return "", 0, false
			}
			in.packages.Put(folder, isPackage)
		}
		if !isPackage && name != "__init__.py" {
			break
		}
		folder, _ = path.Split(folder[:len(folder)-1])
		name = file[len(folder):]
	}
	return dotted(name), word.Script, true
}

func dotted(file string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__"), "/", ".")
}
