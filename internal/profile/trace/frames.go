package trace

import (
	"bufio"
	"bytes"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"

	"phased/internal/field"
)

// Checking a false frame takes time in proportion to the size that it claims, so a file full of them would take
// quadratic time. Frames are therefore skipped unchecked while more than maxMisread bytes have been checked in
// vain. Each skipped byte lowers that count by misreadDecay.
const (
	maxMisread   = 4 * maxFrame
	misreadDecay = 16
)

// A frameReader finds the intact frames of a trace, and skips whatever lies between them.
type frameReader struct {
	in           *bufio.Reader
	decompressor *zstd.Decoder
	skipped      int64 // bytes skipped since the last intact frame
	misread      int64 // bytes checked in vain; see maxMisread
	buffers      [columns][]byte
}

// A frame holds the decompressed columns of one frame of the file.
type frame struct {
	generation uint64
	column     [columns]field.Cursor
}

// next returns the next intact frame, or io.EOF.
func (fr *frameReader) next() (*frame, error) {
	for {
		head, err := fr.in.Peek(frameHeader)
		if err != nil {
			fr.skipped += int64(len(head))
			return nil, err
		}
		if size := int(order.Uint32(head[len(frameMark):])); bytes.HasPrefix(head, []byte(frameMark)) && size <= maxFrame && fr.misread <= maxMisread {
			if f, err := fr.take(size); f != nil || err != nil {
				return f, err
			}
			fr.misread += int64(size)
		}
		fr.skipToMark()
	}
}

// take consumes and returns the frame at the current position, or returns nil if that frame is damaged.
func (fr *frameReader) take(size int) (*frame, error) {
	if need := frameHeader + size; need > fr.in.Size() {
		fr.in = bufio.NewReaderSize(fr.in, min(2*need, frameHeader+maxFrame))
	}
	whole, err := fr.in.Peek(frameHeader + size)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	body := whole[frameHeader:]
	if crc32.Checksum(body, castagnoli) != order.Uint32(whole[frameHeader-4:]) {
		return nil, nil
	}
	c := field.Cursor{Rest: body}
	f := &frame{generation: c.Uvarint()}
	for i := range f.column {
		if len(c.Rest) == 0 { // it is of an earlier version. Those of a later one may have more columns.
			break
		}
		if fr.buffers[i], err = fr.decompressor.DecodeAll(c.Sized(), fr.buffers[i][:0]); err != nil {
			return nil, nil
		}
		f.column[i].Rest = fr.buffers[i]
	}
	_, err = fr.in.Discard(len(whole))
	return f, err
}

func (fr *frameReader) skipToMark() {
	held, _ := fr.in.Peek(fr.in.Buffered())
	skip := len(held)
	if i := bytes.IndexByte(held[1:], frameMark[0]); i >= 0 {
		skip = i + 1
	}
	skip, _ = fr.in.Discard(skip) // Discarding buffered bytes cannot fail.
	fr.skipped += int64(skip)
	fr.misread = max(0, fr.misread-misreadDecay*int64(skip))
}
