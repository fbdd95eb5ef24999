// Command goprogram runs for ever through maps, compression, sorting and regular expressions.
package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"regexp"
	"runtime"
	"slices"
)

func init() { runtime.LockOSThread() }

func main() {
	pattern := regexp.MustCompile(`(\d+)7 [a-f]+`)
	packer := gzip.NewWriter(io.Discard)
	for turn := 0; ; turn++ {
		counts := map[string]int{}
		for i := range 200 {
			line := fmt.Sprintf("%d %x", i*turn, i*i)
			counts[line] += len(pattern.FindString(line))
		}
		for _, line := range slices.Sorted(maps.Keys(counts)) {
			if _, err := io.WriteString(packer, line); err != nil {
				panic(err)
			}
		}
	}
}
