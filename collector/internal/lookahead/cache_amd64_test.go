package lookahead

import (
	"debug/elf"
	"os"
	"testing"

	"phased/bpf"
	"phased/test/needs"
)

func BenchmarkNew(b *testing.B) {
	needs.Root(b)
	for b.Loop() {
		cache, err := New(bpf.Shared{})
		must(b, err)
		must(b, cache.Close())
	}
}

// BenchmarkTranslate takes the test's own code, a window at a time.
func BenchmarkTranslate(b *testing.B) {
	cache := newCache(b)
	file, err := elf.Open(os.Args[0])
	must(b, err)
	text, err := file.Section(".text").Data()
	must(b, err)
	must(b, file.Close())
	code, instructions := Code(snippet(text)), 0
	for b.Loop() {
		codeID := cache.NewCodeID()
		for address := uint64(0); address < uint64(len(text)); address += window {
			cache.translateAround(codeID, code, address, 0)
			instructions += len(cache.unit.starts)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(instructions), "ns/instruction")
}
