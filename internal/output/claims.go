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

// A claim is a file that the command reads or writes, and that no further output may be.
type claim struct {
	file fs.FileInfo
	use  string
}

// claims are those of the whole process, as its descriptors are.
var claims []claim

// Claim notes what some files are used for.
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

// throughProc returns a path by which an output can be looked at.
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

// CheckUnclaimed refuses an output that is already in use, by any name. A terminal, a socket or
// /dev/null can have many uses. It also refuses what is read along with a profile: a program, or the
// file of one of perf's threads.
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

// CheckPath also refuses a profile, which cannot be made again.
func CheckPath(path string) error {
	if input.Recognises(outfile.Start(throughProc(path))) {
		return fmt.Errorf("%s is a profile, and would be lost: write to another file", outputName(path))
	}
	return CheckUnclaimed(path)
}
