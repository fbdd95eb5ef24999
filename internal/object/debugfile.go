package object

import (
	"debug/elf"
	"hash/crc32"
	"io"
	"path"
	"strings"

	"phased/internal/stall"
)

const (
	debugDirectory = "/usr/lib/debug"

	// maxChecksummed limits a debug file that can be recognised only by reading all of it.
	maxChecksummed = 256 << 20
)

// findDebugFile opens the file that holds the symbols stripped from im, whose own path is given.
// It looks where GDB does.
func findDebugFile(im *image, root Root, mappedPath string) (*stall.File, *image) {
	var candidates []string
	if id := im.buildID; id != "" {
		candidates = append(candidates, path.Join(debugDirectory, ".build-id", id[:2], id[2:]+".debug"))
	}
	link, checksum := debugLink(im)
	if link != "" {
		dir := path.Dir(mappedPath)
		candidates = append(candidates,
			path.Join(dir, link), path.Join(dir, ".debug", link), path.Join(debugDirectory, dir, link))
	}
	for _, candidate := range candidates {
		file, err := root.Open(candidate)
		if err != nil {
			continue
		}
		if debug := readImage(file.Contents()); describes(debug, im, checksum) {
			return file, debug
		}
		file.Close()
	}
	return nil, nil
}

func debugLink(im *image) (name string, checksum uint32) {
	s, _ := im.section(".gnu_debuglink")
	data := im.read(s.extent, 512)
	if name = cString(data); len(data) < 8 || strings.Contains(name, "/") {
		return "", 0
	}
	return name, le.Uint32(data[len(data)-4:])
}

func describes(debug, im *image, checksum uint32) bool {
	if _, ok := debug.sectionOfType(elf.SHT_SYMTAB); !ok {
		return false
	}
	if im.buildID != "" {
		return debug.buildID == im.buildID
	}
	if debug.data.Size() > maxChecksummed {
		return false
	}
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, debug.data)
	return err == nil && sum.Sum32() == checksum
}
