package addrspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"phased/internal/proc"

	"golang.org/x/sys/unix"
)

// recheckInterval is how long a pid is assumed to mean the same process before it is checked again.
const recheckInterval = 500 * time.Millisecond

var errGone = errors.New("the process has ended")

// live is the origin of a process on this machine.
type live struct {
	pid       int
	started   uint64 // the start time, which tells the process from a later one with the same pid
	inOurRoot bool   // the process shares phased's root, so its files can be found after it ends
	contained bool   // the process is known to be in another mount namespace

	thread  int // the thread through which the process is reached; zero once the process has ended
	checked time.Time
	entry   uint64 // the inode of the process's folder in /proc at the last check

	innerPID, user uint64 // used to find and check the perf map; innerPID is zero until both are known
}

// Live returns the origin of the process that has the pid now. It holds no descriptors, and never
// follows the pid to another process.
func Live(pid int) Origin {
	p := &live{pid: pid}
	if stat, err := proc.Stat(pid); err == nil {
		p.started, p.thread = stat.Starttime, pid
		p.inOurRoot = p.shares("root") && p.shares("ns/mnt")
		if !p.inOurRoot {
			_, err := os.Readlink(p.path("ns/mnt"))
			p.contained = err == nil && !p.shares("ns/mnt")
		}
	}
	return p
}

func (p *live) OpenMapped(m Mapping) (*os.File, error) {
	if p.thread == 0 || !p.recheck() {
		return nil, errGone
	}
	file, err := openLink(p.path(fmt.Sprintf("map_files/%x-%x", m.Start, m.End)))
	if errors.Is(err, os.ErrNotExist) {
		file, err = p.openMappedAt(m.Start)
	}
	if err != nil && p.linksTo("exe", m.Path) { // unlike map_files, this needs no privilege
		return openLink(p.path("exe"))
	}
	return file, err
}

// openMappedAt opens the file that is mapped at an address. It works even if the kernel has split or merged the
// mapping since announcing it.
func (p *live) openMappedAt(address uint64) (*os.File, error) {
	links, err := os.ReadDir(p.path("map_files"))
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		from, to, _ := strings.Cut(link.Name(), "-")
		start, startErr := strconv.ParseUint(from, 16, 64)
		end, endErr := strconv.ParseUint(to, 16, 64)
		if startErr == nil && endErr == nil && start <= address && address < end {
			return openLink(p.path("map_files/" + link.Name()))
		}
	}
	return nil, os.ErrNotExist
}

func (p *live) Open(path string) (*os.File, error) {
	if p.running() {
		file, err := OpenInRoot(p.path("root"), path)
		if err == nil || p.recheck() {
			return file, err
		}
	}
	if p.inOurRoot {
		return OpenInRoot("/", path)
	}
	return nil, errGone
}

func (p *live) ownRoot() Origin { return ownRoot{new(live), p.contained && privileged()} }

func privileged() bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err != nil || os.Geteuid() == 0 || sets[0].Effective|sets[1].Effective != 0
}

// ownRoot is an origin that has no process and opens files in phased's own root.
type ownRoot struct {
	*live
	byBuildIDOnly bool // a container must not choose which of the host's files are opened with privilege
}

func (o ownRoot) Open(path string) (*os.File, error) {
	if o.byBuildIDOnly && !strings.HasPrefix(filepath.Clean(path), "/usr/lib/debug/.build-id/") {
		return nil, os.ErrNotExist
	}
	return OpenInRoot("/", path)
}

func (*live) ownVDSO() []byte { return readOwnVDSO() }

var readOwnVDSO = sync.OnceValue(func() []byte {
	code, _, _ := ReadMaps(os.Getpid())
	for _, m := range code {
		if backingOf(m.Path) == vdso {
			data := make([]byte, m.End-m.Start)
			return data[:Live(os.Getpid()).ReadMemory(m.Start, data)]
		}
	}
	return nil
})

func (p *live) besideCode() (beside []Mapping) {
	if !p.running() {
		return nil
	}
	code, data, _ := ReadMaps(p.thread)
	files := slices.DeleteFunc(slices.Concat(code, data), func(m Mapping) bool { return backingOf(m.Path) != diskFile })
	byStart := func(a, b Mapping) int { return cmp.Compare(a.Start, b.Start) }
	slices.SortFunc(files, byStart)
	for _, m := range code {
		at, isFile := slices.BinarySearchFunc(files, m, byStart)
		end := at + 1
		if isFile { // The file may be a copy on hugetlbfs, so look past it.
			end++
		}
		// Code that is mapped from its own file has another mapping of that file beside it.
		neighbours := files[max(0, at-1):min(end, len(files))]
		others := slices.DeleteFunc(slices.Clone(neighbours), func(f Mapping) bool { return f.Path == m.Path })
		if len(neighbours)-len(others) <= 1 && !strings.HasPrefix(m.Path, "[v") {
			beside = append(beside, others...)
		}
	}
	slices.SortFunc(beside, byStart)
	return slices.Compact(beside)
}

func (p *live) OpenPerfMap() (*os.File, error) {
	if err := p.identify(); err != nil && p.innerPID == 0 {
		return nil, err
	}
	path := fmt.Sprintf("/tmp/perf-%d.map", p.innerPID)
	file, err := p.Open(path)
	if err != nil && p.innerPID == uint64(p.pid) { // The process may have opened the file before changing its root.
		file, err = p.ownRoot().Open(path)
	}
	if err != nil {
		return nil, err
	}
	// Anyone may write to /tmp, so the file must belong to root or to the process's user.
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || stat.Uid != 0 && uint64(stat.Uid) != p.user {
		return nil, errors.Join(fmt.Errorf("%s belongs to another user", file.Name()), file.Close())
	}
	return file, nil
}

// identify learns the process's user, and the pid that it has in its own namespace.
func (p *live) identify() error {
	if !p.running() {
		return errGone
	}
	status, err := proc.Status(p.pid)
	if err != nil {
		return err
	}
	p.innerPID, p.user = uint64(p.pid), status.UIDs[1]
	if n := len(status.NSpids); n > 0 {
		p.innerPID = status.NSpids[n-1]
	}
	return nil
}

// ReadMemory uses process_vm_readv, which unlike /proc/PID/mem refuses a device's registers.
func (p *live) ReadMemory(address uint64, buf []byte) int {
	if len(buf) == 0 || !p.running() {
		return 0
	}
	local, remote := []unix.Iovec{{Base: &buf[0]}}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buf)}}
	local[0].SetLen(len(buf))
	n, err := unix.ProcessVMReadv(p.thread, local, remote, 0)
	if errors.Is(err, unix.ESRCH) && p.recheck() {
		n, _ = unix.ProcessVMReadv(p.thread, local, remote, 0)
	}
	return max(0, n)
}

func (p *live) running() bool {
	if p.thread == 0 || time.Since(p.checked) < recheckInterval {
		return p.thread != 0
	}
	// A later process with the same pid would have a folder with another inode, which is cheap to check.
	before := p.entry
	folder, err := cachedStat(unix.AT_FDCWD, p.path(""))
	p.checked, p.entry = time.Now(), folder.Ino
	return err == nil && p.entry == before || p.recheck()
}

// recheck reports whether the process still runs. It also picks a live thread, because the main thread may end
// before the others.
func (p *live) recheck() bool {
	p.checked = time.Now()
	stat, err := proc.Stat(p.pid)
	switch {
	case errors.Is(err, os.ErrNotExist), errors.Is(err, unix.ESRCH):
		p.thread = 0
	case err != nil:
		p.entry = 0
		return false // The error may be temporary, such as a lack of descriptors.
	case stat.Starttime != p.started:
		p.thread = 0
	default:
		p.thread = proc.LiveThread(stat)
	}
	return p.thread != 0
}

func (p *live) path(entry string) string { return "/proc/" + strconv.Itoa(p.thread) + "/" + entry }

// shares reports whether an entry in /proc leads to the same place for the process as for phased. It never waits
// for a file system.
func (p *live) shares(entry string) bool {
	theirs, theirErr := cachedStat(unix.AT_FDCWD, p.path(entry))
	ours, ourErr := cachedStat(unix.AT_FDCWD, "/proc/self/"+entry)
	return theirErr == nil && ourErr == nil && theirs.Ino == ours.Ino && theirs.Dev_major == ours.Dev_major && theirs.Dev_minor == ours.Dev_minor
}

func (p *live) linksTo(entry, path string) bool {
	linked, err := os.Readlink(p.path(entry))
	return err == nil && strings.TrimSuffix(linked, deletedSuffix) == path
}
