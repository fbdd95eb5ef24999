package collector

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// children returns the processes whose parent is pid.
func children(pid int) []int {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	if len(lists) == 0 {
		return searchChildren(pid)
	}
	var found []int
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have exited
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(found, child)
			}
		}
	}
	return found
}

// searchChildren serves kernels built without CONFIG_PROC_CHILDREN.
func searchChildren(pid int) []int {
	var found []int
	all, _ := procfs.AllProcs()
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil && stat.PPID == pid {
			found = append(found, proc.PID)
		}
	}
	return found
}
