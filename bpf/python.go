package bpf

import "github.com/cilium/ebpf"

//go:generate go tool bpf2go -target amd64,arm64 -no-global-types python python.c -- -I/usr/include/x86_64-linux-gnu -fdebug-prefix-map=$PWD=.

// PythonLayout is struct python_layout.
type PythonLayout = samplerPythonLayout

// LoadPython loads the program that lists the frames of members that have a Python layout. It tries only once, and
// only that call can fail. On arm64 it needs Linux 6.0.
func (s *Sampler) LoadPython() error {
	if s.triedPython {
		return nil
	}
	s.triedPython = true
	var loaded struct {
		Program *ebpf.Program `ebpf:"walk_python"`
	}
	options := s.sharedMaps()
	if err := loadPythonObjects(&loaded, &options); err != nil {
		return err
	}
	defer loaded.Program.Close()
	return s.objects.Stages.Put(pythonStage, loaded.Program)
}
