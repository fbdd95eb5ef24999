// Runs the cases that programs.go describes.
package main

// void outer(void), caller(void);
import "C"

import (
	"os"
	"runtime"
	"time"
)

var sink int

func init() { runtime.LockOSThread() }

//go:noinline
func own_next(name string) { _ = os.WriteFile("/proc/thread-self/comm", []byte(name), 0) }

//go:noinline
func own_cgo() {
	for range 20000 {
		C.outer()
	}
}

//go:noinline
func own_loop() {
	for i := range 10000 {
		sink += i
	}
}

//go:noinline
func own_called() { own_loop() }

//export called
func called() { own_called() }

//go:noinline
func own_callback() {
	for range 20000 {
		C.caller()
	}
}

//go:noinline
func own_main() {
	own_cgo() // the second stack is copied only once phased has seen that this is Go
	time.Sleep(200 * time.Millisecond)
	own_next("cgo")
	own_cgo()
	own_next("callback")
	own_callback()
	own_next("end")
}

func main() { own_main() }
