// Job is the job of job.c, in Go.
package main

import (
	"compress/flate"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"
)

var (
	random  = rand.New(rand.NewPCG(1, 2))
	numbers = random.Perm(15000)
	sorted  = make([]int, len(numbers))
	buyers  = map[string]int{}
	text    []byte
)

//go:noinline
func decode(units int) {
	for range 3 * units {
		_ = json.Unmarshal(text, new(map[string]int))
	}
}

//go:noinline
func sortOnce() {
	copy(sorted, numbers)
	slices.Sort(sorted)
}

//go:noinline
func checkOrder() { sortOnce() }

//go:noinline
func sort(units, checks int) {
	for i := range units {
		sortOnce()
		for range (i+1)*checks/units - i*checks/units {
			checkOrder()
		}
	}
}

//go:noinline
func match(units int) {
	for address := regexp.MustCompile(`[a-z]+\d+@[a-z]+\.(com|org)`); units > 0; units-- {
		address.FindAllIndex(text, -1)
	}
}

//go:noinline
func compress(units int) {
	packer, _ := flate.NewWriter(io.Discard, flate.DefaultCompression)
	for range 3 * units {
		_, _ = packer.Write(text)
	}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	percent, _ := strconv.Atoi(os.Args[3])
	extra := func(change string, amount int) int {
		if os.Args[2] != change {
			return 0
		}
		return amount * percent / 100
	}
	for i := range 1000 {
		buyers[fmt.Sprintf("buyer%d@example.com", random.IntN(1e6))] = i
	}
	text, _ = json.Marshal(buyers)
	units, ms := 800/rounds, 800/rounds
	for range rounds {
		decode(units)
		sort(units+extra("more", units), extra("call", units))
		time.Sleep(time.Duration(ms+extra("wait", ms)) * time.Millisecond)
		match(units)
		compress(units)
	}
}
