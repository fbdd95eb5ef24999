package chains

import "regexp"

// The programs' own functions are marked, so that they can be told from those of libraries.
var marked = regexp.MustCompile(`own_([a-z]+)[^@]*$`)

// C is testdata/chains.c, which is also C++.
var C = Program{marked, []Case{
	{Name: "calls", Chains: []string{"main calls outer inner spin"}, Shows: "outer.*inner.*spin"},
	{Name: "thread", Chains: []string{"thread outer inner spin"}, Shows: "thread.*spin"},
	{Name: "library", Chains: []string{"main library * compare spin"}, Shows: "qsort.*compare"},
	{Name: "plt", Chains: []string{"main plt"}, Shows: "own_plt.*@plt"},
	{Name: "vdso", Chains: []string{"main vdso"}, Shows: "own_vdso.*clock_gettime"},
	{Name: "signal", Chains: []string{"main signal * handler inner spin"}, Shows: "signal.*handler"},
	{Name: "altstack", Chains: []string{"main signal * handler inner spin"}, Shows: "handler", CutByPerf: true},
	{Name: "alloca", Chains: []string{"main alloca aligned inner spin"}, Shows: "alloca.*spin"},
	{Name: "untouched", Chains: []string{"untouched array inner spin"}, Shows: "array.*spin", CutByPerf: true},
	{Name: "recursion", Chains: []string{"main recursion down up down inner spin"}, Shows: `(down\S* \S*up\S* \S*){50}`},
	{Name: "deep", Chains: []string{"main recursion down up down inner spin"}, Shows: `(down\S* \S*up\S* \S*){50}`, Cut: true},
	{Name: "assembly", Chains: []string{"main assembly bare", "main assembly pushes", "main assembly framed spin"}, Shows: "assembly.*pushes"},
	{Name: "stale", Chains: []string{"main stale between hollow", "main stale hollow"}, Shows: `stale\S* own_hollow`},
	{Name: "coroutine", Chains: []string{"coroutine inner spin", "main switch"}, Shows: "coroutine.*spin", Cut: true},
	{Name: "kernel", Chains: []string{"main kernel"}},
}}

// Freestanding is testdata/freestanding.c.
var Freestanding = Program{marked, []Case{
	{Name: "calls", Chains: []string{"main calls inner spin"}, Shows: "calls.*spin"},
	{Name: "alloca", Chains: []string{"main alloca inner spin"}, Shows: "alloca.*spin"},
	{Name: "signal", Chains: []string{"main signal * handler inner spin"}, Shows: "signal.*handler"},
	{Name: "kernel", Chains: []string{"main kernel"}},
}}

// Rust is testdata/chains.rs.
var Rust = Program{marked, []Case{
	{Name: "calls", Chains: []string{"main outer inner spin"}, Shows: "outer.*inner.*spin"},
	{Name: "thread", Chains: []string{"outer inner spin"}, Shows: "outer.*inner.*spin"},
}}

// Go is testdata/go.
var Go = Program{marked, []Case{
	{Name: "calls", Chains: []string{"main calls inlined inner spin"}, Shows: "calls.*inlined.*inner.*spin"},
	{Name: "vdso", Chains: []string{"main vdso"}, Shows: "clock_gettime|time.Now", CutByPerf: true},
	{Name: "systemstack", Chains: []string{"main systemstack"}, Shows: "runtime.systemstack ", CutByPerf: true},
	{Name: "kernel", Chains: []string{"main kernel"}},
}}

// Cgo is testdata/cgo.
var Cgo = Program{marked, []Case{
	{Name: "cgo", Chains: []string{"main cgo * outer spin"}, Shows: "outer.*spin", CutByPerf: true},
	{Name: "callback", Chains: []string{"main callback * caller * called loop"}, Shows: "called.*loop", Cut: true},
}}
