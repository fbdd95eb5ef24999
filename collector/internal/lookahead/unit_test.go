package lookahead

import (
	"testing"

	"phased/collector/internal/lookahead/micro"
)

// snippet is code at address 0.
type snippet []byte

func (s snippet) Read(address uint64, buf []byte) int { return copy(buf, s[address:]) }

func (snippet) Function(uint64) (start, end uint64, ok bool) { return 0, 0, false }

func (snippet) Volatile(uint64) bool { return false }

func FuzzTranslate(f *testing.F) {
	f.Add([]byte("\xf3\x0f\x1e\xfa\x55\x48\x89\xe5\x75\xfa\xe8\x00\x00\x00\x00\xc3"), true)
	f.Add([]byte("\xc5\xfd\x74\x0f\xc5\xfd\xd7\xc1\x62\xe1\xfe\x28\x7f\x47\x01\xc5\xf8\x77"), false)
	f.Fuzz(func(t *testing.T, code []byte, volatile bool) {
		var u unit
		if !u.translate(snippet(code), 0, volatileWindow, volatile, func(uint64) bool { return false }) {
			return
		}
		for _, exit := range u.exits {
			if transfer := u.ops[exit.op-1]; transfer.Code != micro.Transfer || transfer.Imm != exit.address {
				t.Errorf("the exit to %#x follows %+v", exit.address, transfer)
			}
		}
		if _, size := u.ops[0].Checksum().Span(); volatile && size > micro.MaxChecksummed {
			t.Errorf("the checksum covers %d bytes", size)
		}
		for i := int(u.starts[0].op); i < len(u.ops); i++ {
			switch op := u.ops[i]; {
			case op.Code == micro.Transfer:
				i++
			case op.Code == micro.Store || op.Code == micro.Forget:
			case op.Dst == micro.Zero || op.Dst == micro.Thread || op.Dst == micro.Unknown:
				t.Errorf("%+v writes a constant", op)
			}
		}
	})
}
