package doctor

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"phased/collector"
	"phased/internal/proc/stall"
	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/object"
	"phased/word"
)

func (r *Report) checkTarget(id int) {
	pid, name, err := collector.Identify(id)
	var t trial
	if err == nil && r.Works {
		err = t.sample(pid, &t, 0)
	}
	var maps []addrspace.Mapping
	if err == nil {
		maps, _, err = addrspace.ReadMaps(pid)
	}
	if r.attempt("target", err, Failed, fmt.Sprintf("%s (pid %d) can be read", name, pid)); err != nil {
		return
	}
	for _, runtime := range t.runtimes {
		r.add(Check{Name: "runtime", Status: OK, Detail: runtime + ": the program's own functions are named"})
	}
	for _, warning := range t.warnings {
		r.add(Check{Name: "warning", Status: Note, Detail: warning.Error()})
	}
	methods, objects, origin := new(word.Table), object.NewCache(), addrspace.Live(pid)
	defer objects.Close()
	code := addrspace.New(methods, objects, origin, stall.Unlimited)
	for _, m := range maps {
		code.Map(m)
	}
	exe, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	if i := slices.IndexFunc(maps, func(m addrspace.Mapping) bool { return m.Path == exe }); i >= 0 {
		r.checkSymbols(code, methods, maps[i])
	}
	if t.runtimes == nil && slices.ContainsFunc(maps, func(m addrspace.Mapping) bool { return code.Volatile(m.Start) && m.Path != "[vsyscall]" }) {
		r.checkPerfMap(origin, pid, path.Base(exe))
	}
}

// checkSymbols looks up addresses all over the program, as sampling would, and reports how many have names.
func (r *Report) checkSymbols(code *addrspace.Space, methods *word.Table, program addrspace.Mapping) {
	const probes = 200
	inFunctions, named := 0, 0
	var m word.Method
	for i := range uint64(probes) {
		address := program.Start + (program.End-program.Start)*i/probes
		m = methods.Method(code.Word(address).Method())
		if _, _, ok := code.Function(address); ok {
			if inFunctions++; !strings.HasPrefix(m.Function, m.Object+"+0x") {
				named++
			}
		}
	}
	percent := 100 * named / max(1, inFunctions)
	c := Check{Name: "symbols", Status: OK, Detail: fmt.Sprintf("%d%% of the code in %s has names", percent, program.Path)}
	if percent < 50 {
		c.Status, c.Fix = Note, "phases are found without names; for more, install the program's debug package, or do not strip it"
		if len(m.BuildID) > 2 {
			c.Command = fmt.Sprintf(`sudo install -D "$(debuginfod-find debuginfo %s)" /usr/lib/debug/.build-id/%s/%s.debug`, m.BuildID, m.BuildID[:2], m.BuildID[2:])
		}
	}
	r.add(c)
}

func (r *Report) checkPerfMap(origin addrspace.Origin, pid int, program string) {
	if file, err := origin.OpenPerfMap(); err == nil {
		r.attempt("perf map", file.Close(), Note, "its generated code is named by "+file.Name())
		return
	}
	c := Check{Name: "perf map", Status: Note, Detail: "it generates code, and has no perf map to name it", Fix: "have its runtime write /tmp/perf-PID.map"}
	switch {
	case program == "java":
		c.Command = fmt.Sprintf("jcmd %d Compiler.perfmap", pid)
	case strings.HasPrefix(program, "node"):
		c.Fix, c.Command = "restart it after this", "export NODE_OPTIONS=--perf-basic-prof"
	case program == "dotnet":
		c.Fix, c.Command = "restart it after this", "export DOTNET_PerfMapEnabled=1"
	}
	r.add(c)
}
