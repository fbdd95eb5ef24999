// Runs the cases that programs.go describes.
package main

import (
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	done   atomic.Bool
	sink   int
	buffer [1 << 16]byte
)

func init() { runtime.LockOSThread() }

//go:noinline
func own_next(name string) {
	_ = os.WriteFile("/proc/thread-self/comm", []byte(name), 0)
	done.Store(false)
	length, _ := time.ParseDuration(os.Args[1])
	time.AfterFunc(length, func() { done.Store(true) })
}

//go:noinline
func own_spin() {
	for i := range 1000 {
		sink += i
	}
}

//go:noinline
func own_inner() { own_spin() }

func own_inlined() { own_inner() }

//go:noinline
func own_calls() {
	for !done.Load() {
		own_inlined()
	}
}

//go:noinline
func own_vdso() {
	for !done.Load() {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func own_systemstack() {
	var callers [16]uintptr
	for !done.Load() {
		sink += runtime.Callers(0, callers[:])
	}
}

//go:noinline
func own_kernel() {
	zero, _ := syscall.Open("/dev/zero", syscall.O_RDONLY, 0)
	for !done.Load() {
		_, _ = syscall.Read(zero, buffer[:])
	}
}

//go:noinline
func own_main() {
	own_next("calls")
	own_calls()
	own_next("vdso")
	own_vdso()
	own_next("systemstack")
	own_systemstack()
	own_next("kernel")
	own_kernel()
	own_next("end")
}

func main() {
	own_main()
}
