package perfdata

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"

	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/kernel"
)

// kernelName is what perf calls the kernel, in its list of build ids and in the record of its mapping.
const kernelName = "[kernel.kallsyms]"

// recordedKernel names the frames of the kernel that a file was recorded on.
type recordedKernel struct {
	text    uint64 // where _text was; 0 if the file does not say
	buildID string
	symbols *kernel.Symbols
	loaded  bool
}

func (k *recordedKernel) noteMapping(m addrspace.Mapping) {
	if m.Path == kernelName+"_text" {
		k.text, k.buildID = m.Offset, m.BuildID
	}
}

// relocate returns the symbols, and moves addresses to where those have the kernel. It is placed at
// random at each boot.
func (k *recordedKernel) relocate(addresses []uint64, ps *processes) *kernel.Symbols {
	if !k.loaded {
		if k.loaded = true; k.buildID == "" {
			k.buildID = ps.buildIDs[kernelName]
		}
		k.symbols = k.load(ps.options.Sysroot)
	}
	if k.symbols == nil || k.symbols.Text == k.text {
		return k.symbols
	}
	for i := range addresses {
		if addresses[i] += k.symbols.Text - k.text; !k.symbols.InCore(addresses[i]) {
			addresses[i] = 0 // modules move apart from the kernel
		}
	}
	return k.symbols
}

// load takes the copy in perf's cache, or else the running kernel's symbols if it is the same kernel.
func (k *recordedKernel) load(sysroot string) *kernel.Symbols {
	if k.text == 0 {
		return nil
	}
	if len(k.buildID) > 2 {
		if file, err := addrspace.OpenInRoot(cacheFolder(), filepath.Join(".build-id", k.buildID[:2], k.buildID[2:], "kallsyms")); err == nil {
			defer file.Close()
			if symbols := kernel.Read(file); symbols != nil {
				return symbols
			}
		}
	}
	notes, _ := os.ReadFile("/sys/kernel/notes")
	id, _ := hex.DecodeString(k.buildID)
	if len(id) > 0 && !bytes.Contains(notes, id) || len(id) == 0 && sysroot != "" {
		return nil
	}
	// A pipe has no build ids. It is taken to come from this boot if the kernel has not moved.
	if symbols := kernel.ReadFile("/proc/kallsyms"); symbols != nil && (len(id) > 0 || symbols.Text == k.text) {
		return symbols
	}
	return nil
}
