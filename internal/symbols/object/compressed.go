package object

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
)

// maxUnpacked limits a section that is held whole in memory.
const maxUnpacked = 32 << 20

// readMiniDebugInfo returns the image in .gnu_debugdata, where Fedora and others keep the symbols that .dynsym
// lacks. The image is empty if the section is absent.
func readMiniDebugInfo(im *image) *image {
	var data []byte
	if s, ok := im.section(".gnu_debugdata"); ok {
		if r, err := xz.NewReader(bytes.NewReader(im.read(s.extent, maxUnpacked)), xz.DefaultDictMax); err == nil {
			data = readAll(r)
		}
	}
	return imageOf(data)
}

// unpack returns the contents of a section, which may be compressed.
func (im *image) unpack(name string) []byte {
	s, _ := im.section(name)
	data := im.read(s.extent, maxUnpacked)
	if s.flags&elf.SHF_COMPRESSED == 0 {
		return data
	}
	c := im.cursor(data)
	kind := elf.CompressionType(c.word())
	c.skip(2 * im.wordSize) // ch_size, ch_addralign
	if kind == elf.COMPRESS_ZSTD {
		if r, err := zstd.NewReader(bytes.NewReader(c.Rest), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxUnpacked)); err == nil {
			defer r.Close()
			return readAll(r)
		}
	} else if r, err := zlib.NewReader(bytes.NewReader(c.Rest)); err == nil {
		return readAll(r)
	}
	return nil
}

// readAll returns the contents of r, or nil if they are damaged or exceed maxUnpacked.
func readAll(r io.Reader) []byte {
	data, err := io.ReadAll(io.LimitReader(r, maxUnpacked+1))
	if err != nil || len(data) > maxUnpacked {
		return nil
	}
	return data
}
