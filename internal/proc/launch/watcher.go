package launch

import (
	"errors"
	"os"
	"strconv"
	"time"

	"phased/internal/proc"

	"golang.org/x/sys/unix"
)

// The name leaves out "phased", so that `pkill -f phased` does not look like a signal to the group.
const watcherName = "(signal bystander)"

// endOfReport is the highest signal, which the kernel delivers after all others that are pending.
const endOfReport = lastSignal

// A signalWatcher is a process in our process group that reports the signals that it gets. A signal does
// not say whether it was sent to us or to the group, but only a signal to the group reaches the watcher too.
// The watcher also wakes us if we have stopped with the command and only the command is continued.
type signalWatcher struct {
	*os.Process
	orders  *os.File
	signals <-chan siginfo
}

func startWatcher(command int) (*signalWatcher, error) {
	orders, ordersIn, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer orders.Close()
	reportOut, report, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, ordersIn.Close())
	}
	process, err := os.StartProcess(self, []string{watcherName, strconv.Itoa(command)}, &os.ProcAttr{Env: []string{}, Files: []*os.File{orders, report}})
	if err := errors.Join(err, report.Close()); err != nil {
		return nil, errors.Join(err, ordersIn.Close(), reportOut.Close())
	}
	_, _ = reportOut.Read(make([]byte, 1)) // waits until the watcher is ready, or a signal has killed it
	return &signalWatcher{process, ordersIn, readSignals(reportOut)}, nil
}

// report returns the signals that the watcher has received and that have not been read yet.
func (w *signalWatcher) report() (signals []siginfo) {
	_ = w.Signal(unix.SIGCONT) // it may have been stopped with the group
	_ = w.Signal(endOfReport)
	for deadline := time.After(time.Second); ; {
		select {
		case info, alive := <-w.signals:
			if ours := info.pid == ownPID; !alive || ours && info.signal() == endOfReport {
				return signals
			} else if !ours {
				signals = append(signals, info)
			}
		case <-deadline:
			return signals
		}
	}
}

// The orders that a watcher reads from its standard input.
const (
	startPolling byte = iota // continue phased as soon as the command is continued
	stopPolling
)

func (w *signalWatcher) tell(order byte) { _, _ = w.orders.Write([]byte{order}) }

// runWatcher is the watcher's main function. It must run on the first thread.
func runWatcher(command string) {
	catch(unix.Stdout)
	_ = os.WriteFile("/proc/self/comm", []byte("bystander"), 0) // for ps
	pid, _ := strconv.Atoi(command)
	go followOrders(pid)
	_, _ = os.Stdout.Write([]byte{1})
	// End the first thread. The process then has no executable in /proc, so pidof and killall skip it.
	_, _, _ = unix.Syscall(unix.SYS_EXIT, 0, 0, 0)
}

func followOrders(command int) {
	orders := make(chan byte)
	go func() {
		for order := make([]byte, 1); ; orders <- order[0] {
			if _, err := os.Stdin.Read(order); err != nil {
				os.Exit(0) // phased has gone
			}
		}
	}()
	parent, _ := os.FindProcess(os.Getppid())
	var poll <-chan time.Time
	for {
		select {
		case order := <-orders:
			if poll = nil; order == startPolling {
				poll = time.Tick(100 * time.Millisecond)
			}
		case <-poll:
			if !isStopped(command) {
				_ = parent.Signal(unix.SIGCONT)
			}
		}
	}
}

func isStopped(pid int) bool {
	stat, err := proc.Stat(pid)
	return err == nil && (stat.State == "T" || stat.State == "t")
}
