package perfdata

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"phased/internal/symbols/addrspace"
)

// origin finds the files of a process that was recorded: in perf's cache, or by path.
type origin struct {
	pid     int
	sysroot string
}

func (o origin) OpenMapped(m addrspace.Mapping) (*os.File, error) {
	cache := cacheFolder()
	// Old files pad an id of 16 bytes to 20.
	for _, id := range []string{m.BuildID, strings.TrimSuffix(m.BuildID, "00000000")} {
		if len(id) <= 2 {
			continue
		}
		for _, name := range []string{"elf", "vdso"} {
			if file, err := addrspace.OpenInRoot(cache, filepath.Join(".build-id", id[:2], id[2:], name)); err == nil {
				return file, nil
			}
		}
	}
	return nil, fs.ErrNotExist
}

func (o origin) Open(path string) (*os.File, error) {
	return addrspace.OpenInRoot(cmp.Or(o.sysroot, "/"), path)
}

func (o origin) OpenPerfMap() (*os.File, error) {
	return o.Open(fmt.Sprintf("/tmp/perf-%d.map", o.pid))
}

func (origin) ReadMemory(uint64, []byte) int { return 0 }

// cacheFolder returns where perf keeps copies of the files that it has recorded.
func cacheFolder() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("PERF_BUILDID_DIR"), filepath.Join(home, ".debug"))
}
