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

// Checking a false frame takes as long as it claims to be, so a file full of them would take
// quadratic time. Past maxMisread they go unchecked; each byte passed over forgives some.
const (
	maxMisread      = 4 * maxFrame
	forgivenPerByte = 16
)

// frames finds the whole frames of a trace, passing over whatever lies between them.
type frames struct {
	in       *bufio.Reader
	unpacker *zstd.Decoder
	skipped  int64 // bytes, since the last whole frame
	misread  int64 // bytes of false frames, less what has been forgiven
	buffers  [columns][]byte
}

// A frame is a frame's columns, unpacked.
type frame struct {
	generation uint64
	column     [columns]field.Cursor
}

// next returns the next whole frame, or io.EOF.
func (fs *frames) next() (*frame, error) {
	for {
		head, err := fs.in.Peek(frameHeader)
		if err != nil {
			fs.skipped += int64(len(head))
			return nil, err
		}
		if size := int(order.Uint32(head[len(frameMark):])); bytes.HasPrefix(head, []byte(frameMark)) && size <= maxFrame && fs.misread <= maxMisread {
			if f, err := fs.take(size); f != nil || err != nil {
				return f, err
			}
			fs.misread += int64(size)
		}
		fs.skipToMark()
	}
}

// take consumes the frame ahead, if it is whole.
func (fs *frames) take(size int) (*frame, error) {
	if need := frameHeader + size; need > fs.in.Size() {
		fs.in = bufio.NewReaderSize(fs.in, min(2*need, frameHeader+maxFrame))
	}
	whole, err := fs.in.Peek(frameHeader + size)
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
		if fs.buffers[i], err = fs.unpacker.DecodeAll(c.Sized(), fs.buffers[i][:0]); err != nil {
			return nil, nil
		}
		f.column[i].Rest = fs.buffers[i]
	}
	_, err = fs.in.Discard(len(whole))
	return f, err
}

func (fs *frames) skipToMark() {
	held, _ := fs.in.Peek(fs.in.Buffered())
	skip := len(held)
	if i := bytes.IndexByte(held[1:], frameMark[0]); i >= 0 {
		skip = i + 1
	}
	skip, _ = fs.in.Discard(skip) // they are in the buffer
	fs.skipped += int64(skip)
	fs.misread = max(0, fs.misread-forgivenPerByte*int64(skip))
}
