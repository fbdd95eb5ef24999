package x86

// A format says what follows an opcode.
const (
	invalid       = 'x'
	bare          = '.'
	imm8          = 'b'
	imm16         = 'w'
	imm24         = 'e'
	immSized      = 'z' // 2 or 4 bytes
	immFull       = 'v' // 2, 4 or 8 bytes
	relative32    = 'd'
	offset        = 'a' // an absolute address
	modRM         = 'm'
	modRMImm8     = 'B'
	modRMImmSized = 'Z'
	modRMRegister = 'r' // the mod field is ignored
)

const oneByteFormats = "" +
	"mmmmbzxxmmmmbzxx" + // 0
	"mmmmbzxxmmmmbzxx" + // 1
	"mmmmbzxxmmmmbzxx" + // 2
	"mmmmbzxxmmmmbzxx" + // 3
	"xxxxxxxxxxxxxxxx" + // 4
	"................" + // 5
	"xxxmxxxxzZbB...." + // 6
	"bbbbbbbbbbbbbbbb" + // 7
	"BZxBmmmmmmmmmmmm" + // 8
	"..........x....." + // 9
	"aaaa....bz......" + // a
	"bbbbbbbbvvvvvvvv" + // b
	"BBw.xxBZe.w..bx." + // c
	"mmmmxxx.mmmmmmmm" + // d
	"bbbbbbbbddxb...." + // e
	"x.xx..mm......mm" //   f

const twoByteFormats = "" +
	"mmmmx.....x.xm.B" + // 0
	"mmmmmmmmmmmmmmmm" + // 1
	"rrrrxxxxmmmmmmmm" + // 2
	"......x.xxxxxxxx" + // 3
	"mmmmmmmmmmmmmmmm" + // 4
	"mmmmmmmmmmmmmmmm" + // 5
	"mmmmmmmmmmmmmmmm" + // 6
	"BBBBmmm.mmxxmmmm" + // 7
	"dddddddddddddddd" + // 8
	"mmmmmmmmmmmmmmmm" + // 9
	"...mBmxx...mBmmm" + // a
	"mmmmmmmmmmBmmmmm" + // b
	"mmBmBBBm........" + // c
	"mmmmmmmmmmmmmmmm" + // d
	"mmmmmmmmmmmmmmmm" + // e
	"mmmmmmmmmmmmmmmm" //   f

func (in *Instruction) format() byte {
	switch in.Opcode >> 8 {
	case 0:
		return oneByteFormats[in.Opcode]
	case 0x0f:
		format := twoByteFormats[in.Opcode&0xff]
		switch {
		case in.Encoding == Legacy && in.Opcode == 0x0f78 && in.Prefix != 0:
			return invalid // AMD's extrq and insertq
		case in.Encoding == Legacy || format == modRMImm8 || in.Opcode == 0x0f77:
			return format
		}
	case 0x3a:
		return modRMImm8
	}
	return modRM
}
