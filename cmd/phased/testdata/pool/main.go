// Pool has its goroutines and threads wait for work, until standard input ends.
package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
)

func main() {
	work := make(chan int)
	for range 8 {
		go func() { <-work }()
	}
	runtime.GC()
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
}
