package main

var sum uint

//go:noinline
func total() {
	for i := uint(0); ; i++ {
		sum += i
	}
}

func main() { total() }
