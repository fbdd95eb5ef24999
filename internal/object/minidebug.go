package object

import (
	"bytes"
	"io"

	"github.com/mikelolasagasti/xz"
)

// readMiniDebugInfo returns the image in .gnu_debugdata, in which Fedora and others keep the symbols
// that .dynsym lacks. It is empty if there is none.
func readMiniDebugInfo(im *image) *image {
	const maxBytes = 32 << 20
	var data []byte
	if s, ok := im.section(".gnu_debugdata"); ok {
		if r, err := xz.NewReader(bytes.NewReader(im.read(s.extent, maxBytes)), xz.DefaultDictMax); err == nil {
			if data, err = io.ReadAll(io.LimitReader(r, maxBytes)); err != nil {
				data = nil
			}
		}
	}
	return imageOf(data)
}
