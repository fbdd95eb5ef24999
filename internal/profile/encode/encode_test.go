package encode

import (
	"encoding/binary"
	"os"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"phased/internal/proc/stall"
	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/object"
	"phased/word"
	"phased/word/profile"
)

// generated returns a space in which the text is code, and its address.
func generated(t *testing.T, text []byte) (*Encoder, *addrspace.Space, uint64) {
	if runtime.GOARCH != "amd64" {
		t.Skip("needs an x86-64 CPU")
	}
	mappings, _, err := addrspace.ReadMaps(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	methods, objects, start := new(word.Table), object.NewCache(), uint64(uintptr(unsafe.Pointer(&text[0])))
	t.Cleanup(func() { objects.Close(); runtime.KeepAlive(text) })
	code := addrspace.New(methods, objects, addrspace.Live(os.Getpid()), stall.Unlimited)
	for _, m := range append(mappings, addrspace.Mapping{Start: start, End: start + uint64(len(text))}) {
		code.Map(m)
	}
	return New(methods, false), code, start
}

var nop, skipNothing = []byte{0x90}, []byte{0x74, 0}

func TestSearchForASiteIsBounded(t *testing.T) {
	e, code, start := generated(t, slices.Concat(slices.Repeat(nop, 1000), skipNothing))
	for ip, want := range map[uint64]uint64{start + 800: start + 1000, start: start} {
		var s profile.Sample
		if e.Encode(&s, code, false, ip, nil); s.Directed || s.Words[0] != code.Word(want) {
			t.Errorf("%d bytes in, the sample is %+v", ip-start, s)
		}
	}
}

func TestCodeBetweenRecordsIsBounded(t *testing.T) {
	e, code, start := generated(t, slices.Repeat(skipNothing, longestRun))
	for length, want := range map[uint64]int{longestRun: 2 + longestRun/2, longestRun + 2: 2} {
		stack, _ := binary.Append(nil, binary.LittleEndian, []uint64{start + 2 + length, start + 4 + length, 0, start, start + 2, 0})
		if got := e.DecodeBranches(code, stack); len(got) != want {
			t.Errorf("%d bytes gave %d branches, want %d", length, len(got), want)
		}
	}
}
