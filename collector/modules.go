package collector

import (
	"slices"

	"phased/bpf"
	"phased/internal/symbols/addrspace"
)

// translatedModules are the modules that have a code id in an instance. So a server's workers share their translations,
// and a program that is run again needs no new ones. Instances share none, because a process can patch its own code.
type translatedModules struct {
	byKey map[addrspace.ModuleKey]translatedModule
	count int // of all that there have been
}

type translatedModule struct {
	version addrspace.Version
	codeID  uint16
}

// mostModules bounds an instance's translated modules, as of the programs that a build makes and runs.
const mostModules = 1 << 10

// modules are those of a process in which look-ahead last missed.
type modules [len(bpf.Member{}.Modules)]bpf.Module

// add puts a module first, and may drop the last.
func (ms *modules) add(m addrspace.Module, codeID uint16) bpf.Module {
	added := bpf.Module{Start: m.Start, Size: m.Size, CodeId: codeID}
	if !slices.Contains(ms[:], added) {
		copy(ms[1:], ms[:])
		ms[0] = added
	}
	return added
}

// takeModules gives a process those of its modules that have been translated, as far as it has room.
func (p *process) takeModules() {
	own, known := &p.translations, &p.instance.translated
	if own.offered == known.count {
		return
	}
	own.offered = known.count
	for m := range p.space.Modules() {
		if translated, ok := known.byKey[m.ModuleKey]; ok && own.modules[len(own.modules)-1].Size == 0 {
			if version, _ := p.space.VersionOf(m); version == translated.version {
				own.modules.add(m, translated.codeID)
			}
		}
	}
}

// moduleAt returns the module that holds an address, if any does, and gives it to the process.
func (tr *translator) moduleAt(p *process, address uint64) (bpf.Module, bool) {
	m, ok := p.space.ModuleAt(address)
	if !ok {
		return bpf.Module{}, false
	}
	version, ok := p.space.VersionOf(m)
	if !ok {
		return bpf.Module{}, false
	}
	known := &p.instance.translated
	translated := known.byKey[m.ModuleKey]
	if translated.version != version {
		translated = translatedModule{version, tr.newCodeID(p.instance.collector)}
		if known.byKey == nil || len(known.byKey) == mostModules {
			known.byKey = map[addrspace.ModuleKey]translatedModule{}
		}
		known.byKey[m.ModuleKey] = translated
		known.count++
	}
	return p.translations.modules.add(m, translated.codeID), true
}
