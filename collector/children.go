package collector

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"phased/internal/proc"

	"github.com/prometheus/procfs"
)

// children returns the processes whose parent is pid.
func children(pid int) []int {
	threads, _ := procfs.AllThreads(pid)
	if _, err := os.Stat("/proc/thread-self/children"); err != nil || len(threads) > maxThreadClocks {
		return searchChildren(pid)
	}
	var found []int
	for _, thread := range threads {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, thread.PID)) // the thread may have exited
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(found, child)
			}
		}
	}
	return found
}

// searchChildren serves kernels built without CONFIG_PROC_CHILDREN, and is quicker than asking each
// of very many threads.
func searchChildren(pid int) []int {
	var found []int
	for _, other := range proc.All() {
		if stat, err := proc.Stat(other); err == nil && stat.PPID == pid {
			found = append(found, other)
		}
	}
	return found
}
