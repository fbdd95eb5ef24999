package collector

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"phased/internal/proc"
	"phased/word"
	"phased/word/profile"
)

// onFutex stands for a wait whose kind only the stack can tell. Locks and idle pools make the same system call.
const onFutex profile.WaitKind = "futex"

// kindOfSyscall returns what a blocked thread waits for. It may block.
func kindOfSyscall(t proc.Thread, call proc.Syscall) profile.WaitKind {
	switch modernSyscall(call.Number) {
	case unix.SYS_FUTEX, unix.SYS_FUTEX_WAITV, unix.SYS_RESTART_SYSCALL:
		return onFutex
	case unix.SYS_FLOCK, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP:
		return profile.OnLock
	case unix.SYS_FCNTL:
		return kindIf(call.Args[1] == unix.F_SETLKW || call.Args[1] == unix.F_OFD_SETLKW, profile.OnLock, profile.OnOther)
	case unix.SYS_PSELECT6:
		return kindIf(int32(call.Args[0]) == 0, profile.OnTimer, profile.OnEvent)
	case unix.SYS_PPOLL:
		return kindIf(int32(call.Args[1]) == 0, profile.OnTimer, profile.OnEvent)
	case unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_IO_URING_ENTER,
		unix.SYS_MSGRCV, unix.SYS_MQ_TIMEDRECEIVE:
		return profile.OnEvent
	case unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP:
		return profile.OnTimer
	case unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_CLONE, unix.SYS_CLONE3:
		return profile.OnChild
	case unix.SYS_CONNECT, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG:
		return profile.OnNetwork
	case unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNC, unix.SYS_SYNCFS, unix.SYS_SYNC_FILE_RANGE, unix.SYS_MSYNC,
		unix.SYS_IO_GETEVENTS, unix.SYS_IO_PGETEVENTS, unix.SYS_COPY_FILE_RANGE, unix.SYS_GETDENTS64:
		return profile.OnDisk
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_PREADV, unix.SYS_PREADV2,
		unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_PWRITEV2, unix.SYS_SENDFILE, unix.SYS_SPLICE:
		return kindOfFile(t, int(int32(call.Args[0])))
	}
	// A page fault, or a call such as open or rename, sleeps uninterruptibly while it waits for a disk.
	stat, _ := t.Stat()
	return kindIf(stat.State == "D", profile.OnDisk, profile.OnOther)
}

func kindIf(holds bool, kind, otherwise profile.WaitKind) profile.WaitKind {
	if holds {
		return kind
	}
	return otherwise
}

func kindOfFile(t proc.Thread, fd int) profile.WaitKind {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, t.Path("fd/"+strconv.Itoa(fd)), unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &stat) != nil {
		return profile.OnOther
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFSOCK, unix.S_IFIFO:
		return profile.OnNetwork
	case unix.S_IFREG, unix.S_IFBLK:
		return profile.OnDisk
	case 0: // an eventfd or the like
		return profile.OnEvent
	}
	return profile.OnOther
}

// A primitive is a function that threads wait in. It is known by the start of its file's name and a part of its own.
type primitive struct {
	object, function string
	kind             profile.WaitKind
}

// Primitives are built from one another: a monitor from a condition variable, or a queue from a lock. So the
// outermost one on a stack says what the thread waits for. A function is the first entry that it matches.
var primitives = []primitive{
	// Go and Node.js park their idle threads in these.
	{"", "runtime.futex", profile.OnEvent},
	{"", "uv_sem_wait", profile.OnEvent},
	// C, C++ and Rust
	{"", "pthread_mutex_", profile.OnLock},
	{"", "pthread_rwlock_", profile.OnLock},
	{"", "lll_lock_wait", profile.OnLock},
	{"", "sem_wait", profile.OnLock},
	{"", "sem_timedwait", profile.OnLock},
	{"", "sem_clockwait", profile.OnLock},
	{"", "Mutex::lock", profile.OnLock},
	{"", "RwLock::", profile.OnLock},
	{"", "pthread_cond_", profile.OnEvent},
	{"", "pthread_barrier_", profile.OnEvent},
	{"", "Condvar::wait", profile.OnEvent},
	{"", "pthread_clockjoin", profile.OnOther},
	{"", "pthread_join", profile.OnOther},
	{"libc", "nanosleep", profile.OnTimer},
	// HotSpot
	{"libjvm", "Semaphore::", profile.OnEvent},
	{"libjvm", "ObjectMonitor::enter", profile.OnLock},
	{"libjvm", "ObjectMonitor::Enter", profile.OnLock},
	{"libjvm", "JVM_Sleep", profile.OnTimer},
	{"ReentrantLock.java", "", profile.OnLock},
	{"ReentrantReadWriteLock.java", "", profile.OnLock},
	{"StampedLock.java", "", profile.OnLock},
	{"Semaphore.java", "", profile.OnLock},
	// CPython. A thread that wants the interpreter's lock is ready to run.
	{"", "take_gil", profile.OnCPU},
	{"", "PyEval_RestoreThread", profile.OnCPU},
	{"_queue.", "", profile.OnEvent},
	{"", "_queue_SimpleQueue_get", profile.OnEvent},
	{"thread.py", "_worker", profile.OnEvent},
	{"queues.py", "get", profile.OnEvent},
	{"synchronize.py", "wait", profile.OnEvent},
	{"threading.py", "wait_for_tstate_lock", profile.OnOther},
	{"threading.py", "join", profile.OnOther},
	{"threading.py", "_shutdown", profile.OnOther},
	{"threading.py", "wait", profile.OnEvent},
	{"threading.py", "acquire", profile.OnLock},
}

// primitiveDepth is how many of the innermost frames can be part of a primitive.
const primitiveDepth = 24

// refineKind tells by its stack what a wait on a futex is for. In doubt it is an event, never a lock.
func refineKind(kind profile.WaitKind, call proc.Syscall, frames []uint16, methods *word.Table) profile.WaitKind {
	if kind == profile.OnTimer && len(frames) > 0 && methods.Method(frames[0]).Function == "runtime.usleep" {
		return profile.OnEvent // Go's monitor thread, which every Go program has
	}
	if kind != onFutex {
		return kind
	}
	kind = ""
	var inLibc int // how many of the innermost frames are
	var inPython, inScript bool
	for i, number := range frames[:min(len(frames), primitiveDepth)] {
		m := methods.Method(number)
		if inScript = inScript || m.Origin != word.Native; m.Origin == word.Script || inScript && m.Origin == word.Native {
			break // the rest have called the code that waits
		}
		if i == inLibc && strings.HasPrefix(m.Object, "libc.so") && m.Function != "syscall" {
			inLibc++
		}
		inPython = inPython || strings.HasPrefix(m.Function, "PyThread_") || strings.HasPrefix(m.Function, "_Py")
		at := slices.IndexFunc(primitives, func(p primitive) bool {
			return strings.HasPrefix(m.Object, p.object) && strings.Contains(m.Function, p.function)
		})
		if at >= 0 && kind != profile.OnCPU {
			kind = primitives[at].kind
		}
	}
	if kind == "" {
		kind = kindOfFutex(call, inLibc > 0 && inLibc < len(frames))
	}
	// Python builds its queues from locks, and only the script's frames tell them apart.
	return kindIf(kind == profile.OnLock && inPython && !inScript, profile.OnEvent, kind)
}

// kindOfFutex goes by the arguments, for a stack that names no primitive.
func kindOfFutex(call proc.Syscall, inGlibc bool) profile.WaitKind {
	const (
		wait, lockPI, waitBitset, lockPI2 = 0, 6, 9, 13
		contended                         = 2 // the value of a mutex that has waiters
	)
	switch operation, expected := call.Args[1]&0x7f, uint32(call.Args[2]); {
	case call.Number != unix.SYS_FUTEX:
	case operation == lockPI, operation == lockPI2, operation == wait && expected == contended && inGlibc:
		return profile.OnLock
	case operation == waitBitset && inGlibc:
		// In a stripped glibc, sem_wait and pthread_join leave no name on the stack. The latter expects a thread's id.
		return kindIf(expected == 0, profile.OnLock, profile.OnOther)
	}
	return profile.OnEvent
}
