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
const bystanderName = "(signal bystander)"

// endOfReport is the signal that a process takes after all others that are pending.
const endOfReport = lastSignal

// A bystander is a process in our process group that reports the signals that it gets. Nothing in a
// signal says whether it was sent to us or to the group, but only the latter reaches the bystander too.
// It also wakes us when we have stopped with the command, and the command alone is continued.
type bystander struct {
	*os.Process
	orders  *os.File
	signals <-chan siginfo
}

func startBystander(command int) (*bystander, error) {
	orders, ordersIn, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer orders.Close()
	reportOut, report, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, ordersIn.Close())
	}
	process, err := os.StartProcess(self, []string{bystanderName, strconv.Itoa(command)}, &os.ProcAttr{Env: []string{}, Files: []*os.File{orders, report}})
	if err := errors.Join(err, report.Close()); err != nil {
		return nil, errors.Join(err, ordersIn.Close(), reportOut.Close())
	}
	_, _ = reportOut.Read(make([]byte, 1)) // it is ready, or a signal has killed it and it reports nothing
	return &bystander{process, ordersIn, readSignals(reportOut)}, nil
}

// report returns the signals that the bystander has had and that have not been read.
func (b *bystander) report() (signals []siginfo) {
	_ = b.Signal(unix.SIGCONT) // it may have been stopped with the group
	_ = b.Signal(endOfReport)
	for deadline := time.After(time.Second); ; {
		select {
		case info, alive := <-b.signals:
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

// The orders to a bystander.
const (
	wakeWithCommand byte = iota
	awake
)

func (b *bystander) tell(order byte) { _, _ = b.orders.Write([]byte{order}) }

// standBy is the bystander's program. It runs on the first thread.
func standBy(command string) {
	catch(unix.Stdout)
	_ = os.WriteFile("/proc/self/comm", []byte("bystander"), 0) // for ps
	pid, _ := strconv.Atoi(command)
	go obey(pid)
	_, _ = os.Stdout.Write([]byte{1})
	// Without its first thread a process has no executable in /proc, so pidof and killall pass it by.
	_, _, _ = unix.Syscall(unix.SYS_EXIT, 0, 0, 0)
}

func obey(command int) {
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
			if poll = nil; order == wakeWithCommand {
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
