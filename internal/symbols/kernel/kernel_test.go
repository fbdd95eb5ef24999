package kernel

import (
	"strings"
	"testing"
)

const listing = `ffffffff81000000 T _text
ffffffff81000100 T __do_softirq
ffffffff81000100 T __softirqentry_text_start
ffffffff810001f0 t __pfx_read_zero
ffffffff81000200 t read_zero
ffffffff81000300 D data
ffffffffc0000000 t $x	[loop]
ffffffffc0000000 t lo_open	[loop]
`

func TestNames(t *testing.T) {
	s := Read(strings.NewReader(listing))
	for address, want := range map[uint64]string{
		0x1000: "", 0xffffffff81000110: "__do_softirq", 0xffffffff81000210: "read_zero", 0xffffffff90000000: "",
		0xffffffffc0000010: "lo_open", 0xffffffffc0100000: "",
	} {
		if got := s.Name(address); got != want {
			t.Errorf("%#x is %q, want %q", address, got, want)
		}
	}
	if Read(strings.NewReader("0000000000000000 T _text\n")) != nil {
		t.Error("hidden addresses gave symbols")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(listing, uint64(0xffffffff81000110))
	f.Fuzz(func(t *testing.T, text string, address uint64) {
		s := Read(strings.NewReader(text))
		if s.InCore(address); !strings.Contains(text, s.Name(address)) {
			t.Errorf("%q is not in the listing", s.Name(address))
		}
	})
}
