package object

import (
	"debug/elf"
	"hash/crc32"
	"io"
	"os"
	"path"
	"strings"
)

const (
	debugDirectory = "/usr/lib/debug"

	// maxChecksummed limits the size of a debug file that has to be matched by checksum, which reads all of it.
	maxChecksummed = 256 << 20
)

// openDebugFile opens the separate file that holds the symbols stripped from f, which is mapped from mappedPath.
// The image is empty if there is no such file.
func (f *File) openDebugFile(root Root, mappedPath string) *image {
	link, checksum := debugLink(f.image)
	for _, candidate := range debugPaths(f.image.buildID, link, mappedPath) {
		for file := range root.OpenAll(candidate) {
			if debug := f.debug.open(file); f.debug.version != f.own.version && describes(debug, f.image, checksum) {
				f.debugPath = candidate
				return debug
			}
			f.debug.close()
		}
	}
	f.debugPath = ""
	return imageOf(nil)
}

// reopenDebugFile opens the debug file again, and reports whether the same version of it was found.
func (f *File) reopenDebugFile(root Root) bool {
	for file := range root.OpenAll(f.debugPath) {
		if file.Version() == f.debug.version {
			f.debug.file = file
			return true
		}
		file.Close()
	}
	return false
}

// debugPaths returns the places in which GDB and perf look for a debug file.
func debugPaths(id, link, mappedPath string) (paths []string) {
	dir, base := path.Split(mappedPath)
	if id != "" {
		paths = append(paths, path.Join(debugDirectory, ".build-id", id[:2], id[2:]+".debug"))
	}
	if link != "" {
		paths = append(paths, path.Join(dir, link), path.Join(dir, ".debug", link), path.Join(debugDirectory, dir, link))
	}
	if id == "" {
		return paths
	}
	paths = append(paths, path.Join(debugDirectory, dir, base+".debug"), path.Join(debugDirectory, dir, base),
		path.Join(debugDirectory, strings.TrimPrefix(dir, "/usr"), base), path.Join(dir, ".debug", base))
	if home, err := os.UserHomeDir(); err == nil {
		perfCache := path.Join(home, ".debug/.build-id", id[:2], id[2:])
		paths = append(paths, path.Join(home, ".cache/debuginfod_client", id, "debuginfo"), path.Join(perfCache, "debug"), path.Join(perfCache, "elf"))
	}
	return paths
}

func debugLink(im *image) (name string, checksum uint32) {
	s, _ := im.section(".gnu_debuglink")
	data := im.read(s.extent, 512)
	if name = string(cStringAt(data, 0, len(data))); len(data) < 8 || strings.Contains(name, "/") {
		return "", 0
	}
	return name, le.Uint32(data[len(data)-4:])
}

// describes reports whether debug holds the symbols of im, judging by build id or else by checksum.
func describes(debug, im *image, checksum uint32) bool {
	_, hasSymbols := debug.sectionOfType(elf.SHT_SYMTAB)
	if _, hasDWARF := debug.section(".debug_info"); !hasSymbols && !hasDWARF {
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
