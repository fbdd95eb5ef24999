// Package testbed runs daemons and their targets in a folder of their own, for tests and
// measurements. It builds them from this module, so it works only inside the repository.
package testbed

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"phased/client"
)

// A Bed is a temporary folder that holds the programs phased and workload, and the processes that
// were started there.
type Bed struct {
	dir     string
	started []*exec.Cmd
}

// New makes the folder and builds the programs.
func New() (*Bed, error) {
	dir, err := os.MkdirTemp("", "phased-") // a socket's path must be short
	if err != nil {
		return nil, err
	}
	b := &Bed{dir: dir}
	if err := b.Build("phased/cmd/phased", "phased/test/workload"); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Main is the main function of a command that measures something on a bed. An interrupt ends the context.
func Main(measure func(context.Context, *Bed) error) {
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	bed, err := New()
	if err == nil {
		err = errors.Join(measure(ctx, bed), bed.Close())
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// Path returns the path of a file in the folder.
func (b *Bed) Path(name string) string { return filepath.Join(b.dir, name) }

// Build puts the programs of some packages in the folder.
func (b *Bed) Build(packages ...string) error {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "phased").Output()
	if err != nil {
		return fmt.Errorf("find the module phased: %w", err)
	}
	build := exec.Command("go", append([]string{"-C", strings.TrimSpace(string(root)), "build", "-o", b.dir}, packages...)...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w: %s", err, out)
	}
	return nil
}

// Start starts a command that lasts until Close at most. The folder comes first on its PATH.
func (b *Bed) Start(cmd *exec.Cmd) error {
	cmd.Env = append(cmd.Environ(), "PATH="+b.dir+":"+os.Getenv("PATH"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if cmd.Stderr == nil {
		cmd.Stderr = os.Stderr
	}
	err := cmd.Start()
	if err == nil {
		b.started = append(b.started, cmd)
	}
	return err
}

// A Daemon is a running phased daemon.
type Daemon struct {
	*exec.Cmd
	Socket, Log string
}

// Daemon starts a daemon, and waits until it listens. In the configuration, DIR stands for the folder.
func (b *Bed) Daemon(config string) (*Daemon, error) {
	own, err := os.MkdirTemp(b.dir, "daemon")
	if err != nil {
		return nil, err
	}
	file := filepath.Join(own, "phased.yaml")
	if err := os.WriteFile(file, []byte(strings.ReplaceAll(config, "DIR", b.dir)), 0o600); err != nil {
		return nil, err
	}
	d := &Daemon{Socket: filepath.Join(own, "socket"), Log: filepath.Join(own, "events")}
	d.Cmd = exec.Command(b.Path("phased"), "daemon", "--config", file, "--socket", d.Socket, "--log", d.Log, "--state-dir", own)
	if err := b.Start(d.Cmd); err != nil {
		return nil, err
	}
	return d, Await(func() error {
		c, err := client.Dial(d.Socket)
		if err != nil {
			return err
		}
		return c.Close()
	})
}

// Stop sends the daemon SIGTERM, and waits for it to exit.
func (d *Daemon) Stop() error { return errors.Join(d.Process.Signal(syscall.SIGTERM), d.Wait()) }

// Await calls try until it succeeds, and returns its last error if that takes too long.
func Await(try func() error) error {
	const waitLimit = 40 * time.Second
	for deadline := time.Now().Add(waitLimit); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Close kills what is still running, and removes the folder.
func (b *Bed) Close() error {
	for _, cmd := range slices.Backward(b.started) {
		if cmd.ProcessState == nil { // once it has been waited for, its pid may be another's
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
	}
	return os.RemoveAll(b.dir)
}
