package lookahead

import (
	"fmt"
	"os"
	"testing"

	"github.com/prometheus/procfs"
)

// processCode is the code of a child.
type processCode struct {
	t        testing.TB
	pid      int
	memory   *os.File
	mappings []*procfs.ProcMap
}

func openCode(t testing.TB, pid int) *processCode {
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", pid), os.O_RDWR, 0)
	must(t, err)
	t.Cleanup(func() { must(t, memory.Close()) })
	return &processCode{t: t, pid: pid, memory: memory}
}

func (c *processCode) Read(address uint64, buf []byte) int {
	n, _ := c.memory.ReadAt(buf, int64(address)) // short where nothing is mapped
	return n
}

func (c *processCode) write(address uint64, data []byte) {
	_, err := c.memory.WriteAt(data, int64(address))
	must(c.t, err)
}

// Function pretends that each page is one, so that many start in the middle of an instruction.
func (c *processCode) Function(address uint64) (start, end uint64, ok bool) {
	return address &^ 4095, address&^4095 + 4096, true
}

func (c *processCode) Volatile(address uint64) bool {
	for range 2 {
		for _, m := range c.mappings {
			if uint64(m.StartAddr) <= address && address < uint64(m.EndAddr) {
				return m.Perms.Write || m.Inode == 0
			}
		}
		process, err := procfs.NewProc(c.pid)
		must(c.t, err)
		c.mappings, err = process.ProcMaps()
		must(c.t, err)
	}
	return true
}
