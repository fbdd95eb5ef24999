package output

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"phased/internal/output/outfile"
	"phased/internal/profile/input"
	"phased/internal/profile/perfdata"
)

// A claim is a file that phased reads or writes, and that must not also be used as an output.
type claim struct {
	file fs.FileInfo
	use  string
}

// claims is global because, like file descriptors, claims belong to the whole process.
var claims []claim

// Claim records that the files are in use, so that [CheckUnclaimed] refuses them. Its error quotes use.
func Claim(use string, files ...fs.FileInfo) {
	for _, file := range files {
		claims = append(claims, claim{file, use})
	}
}

// ClaimFile is like [Claim], for an open file.
func ClaimFile(file *os.File, use string) {
	if info, err := file.Stat(); err == nil {
		Claim(use, info)
	}
}

// throughProc returns the /proc path of an output that names a descriptor, so that it can be examined.
func throughProc(path string) string {
	if fd, ok := outfile.Descriptor(path); ok {
		return "/proc/self/fd/" + strconv.Itoa(fd)
	}
	return path
}

func outputName(path string) string {
	if path == "-" {
		return "standard output"
	}
	return path
}

// CheckUnclaimed refuses an output that is already claimed under any name, unless it is a terminal, a
// socket or /dev/null, which can be shared. It also refuses files that are read along with a profile:
// programs, and perf's per-thread files.
func CheckUnclaimed(path string) error {
	if info, err := os.Stat(throughProc(path)); err == nil && info.Mode()&(fs.ModeCharDevice|fs.ModeSocket) == 0 {
		for _, c := range claims {
			if os.SameFile(info, c.file) {
				return fmt.Errorf("%s is also %s, which would be lost: write to another file", outputName(path), c.use)
			}
		}
	}
	if bytes.HasPrefix(outfile.Start(throughProc(path)), []byte(elf.ELFMAG)) {
		return fmt.Errorf("%s is a program, and would be lost: write to another file", outputName(path))
	}
	resolved, err := filepath.EvalSymlinks(throughProc(path))
	if err != nil {
		resolved = path
	}
	if perfdata.IsThreadFile(resolved) && input.Recognises(outfile.Start(filepath.Join(filepath.Dir(resolved), perfdata.HeaderFile))) {
		return fmt.Errorf("%s is part of a profile, which would be lost: write to another file", outputName(path))
	}
	return nil
}

// CheckPath is like [CheckUnclaimed], but also refuses a profile, since a profile cannot be made again.
func CheckPath(path string) error {
	if input.Recognises(outfile.Start(throughProc(path))) {
		return fmt.Errorf("%s is a profile, and would be lost: write to another file", outputName(path))
	}
	return CheckUnclaimed(path)
}
