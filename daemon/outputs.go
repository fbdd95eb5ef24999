package daemon

import (
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"time"

	"phased/internal/output"
)

func (d *daemon) open() error {
	if err := d.openLog(); err != nil {
		return fmt.Errorf("log: %w: give a file that phased can write to", err)
	}
	if err := d.openSocket(); err != nil {
		if d.config.Socket != DefaultSocket || os.Geteuid() == 0 {
			return fmt.Errorf("socket: %w", err)
		}
		d.warn(fmt.Errorf("there will be no socket: %w", err))
	}
	if d.config.Metrics != "" {
		if err := d.serveMetrics(); err != nil {
			return fmt.Errorf("metrics: %w: choose another address", err)
		}
	}
	return nil
}

func (d *daemon) openLog() error {
	var out io.Writer = os.Stdout
	if path := d.config.Log; path != "" && path != "-" {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		log, err := output.OpenLog(path)
		if err != nil {
			return err
		}
		d.monitor.Outputs.Log, out = log, log
	}
	// A full disk loses events, which the log later reports as a gap, but the rules keep running.
	var warned time.Time
	d.monitor.Outputs.Queue = output.NewQueue(output.NewStream(out, output.FormatFor(out)), func(err error) bool {
		if time.Since(warned) > time.Minute {
			warned = time.Now()
			d.warn(fmt.Errorf("cannot log events: %w", err))
		}
		return true
	})
	return nil
}

func (d *daemon) openSocket() (err error) {
	path := d.config.Socket
	if path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("%w: give a socket in a folder that phased can write to", err)
	}
	if d.monitor.Outputs.Socket, err = output.Listen(path, d.monitor.Status); err != nil || d.config.SocketGroup == "" {
		return err
	}
	gid, err := strconv.Atoi(d.config.SocketGroup)
	if err != nil {
		group, err := user.LookupGroup(d.config.SocketGroup)
		if err != nil {
			return fmt.Errorf("socket_group: %w: create it, or give its number", err)
		}
		gid, _ = strconv.Atoi(group.Gid) // it is a number on Linux
	}
	if err := os.Lchown(path, -1, gid); err != nil {
		return fmt.Errorf("socket_group: %w: make phased a member, as with SupplementaryGroups= in its unit", err)
	}
	return os.Chmod(path, 0o660)
}
