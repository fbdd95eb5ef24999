package object

import (
	"debug/elf"
	"os"
	"testing"

	"phased/internal/symbols/unwind"
)

func FuzzFrames(f *testing.F) {
	for _, flags := range []string{"", "-g -fno-asynchronous-unwind-tables -fno-unwind-tables", "--target=aarch64-linux-gnu"} {
		data, err := os.ReadFile(compileC(f, "-fuse-ld=lld "+flags))
		check(f, err)
		f.Add(data)
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		file := NewCache().AddImage(data)
		for offset := uint64(0); offset < uint64(len(data)); offset += 8 {
			file.Frame(offset)
		}
		file.GoProgram()
	})
}

// FuzzGoFrames takes its data for a function's record, and also for the lists and names that the record points to.
func FuzzGoFrames(f *testing.F) {
	record := make([]byte, 44, 128)
	record[16], record[28], record[43] = 72, 3, 4 // where its frame sizes are, and how many lists and data it has
	record = append(record, "\x00\x00\x00\x00\x00\x00\x00\x00\x48\x00\x00\x00"...)
	record = append(append(record, make([]byte, 16)...), "\x02\x04\x10\x20\x00name\x00"...)
	f.Add(record, true)
	f.Fuzz(func(t *testing.T, data []byte, isRecent bool) {
		im, all := imageOf(data), extent{size: uint64(len(data))}
		table := goTable{extent: all, magic: go118Magic, unwinding: goUnwinding{data: all, located: true}}
		if im.machine = elf.EM_X86_64; isRecent {
			table.magic, table.valuesAt = go120Magic, all.size/2
		}
		for offset := range uint64(64) {
			if frame := table.frame(im, unwind.X86, entry{size: 64}, offset); len(frame.Inlined) > maxInlining {
				t.Fatalf("%d inlined calls", len(frame.Inlined))
			}
		}
	})
}
