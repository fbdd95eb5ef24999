package proc

import "testing"

func FuzzParseSyscall(f *testing.F) {
	known := map[string]Syscall{
		"running\n":      {Running: true},
		"-1 0x10 0x20\n": {Number: NoSyscall, SP: 0x10, PC: 0x20},
		"202 0x1 0x2 0x3 0x4 0x5 0xffffffffffffffff 0x10 0x20\n": {Number: 202, Args: [6]uint64{1, 2, 3, 4, 5, 1<<64 - 1}, SP: 0x10, PC: 0x20},
	}
	for text := range known {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseSyscall([]byte(text))
		if want, ok := known[text]; ok && (got != want || err != nil) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	})
}
