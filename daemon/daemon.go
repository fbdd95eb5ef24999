// Package daemon is phased as a service: it watches the targets of a configuration file for as long
// as it runs, and sends their events to a log, a socket, metrics and tuning rules.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"slices"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"phased/event"
	"phased/internal/output/rules"
	"phased/internal/output/state"
	"phased/internal/profile/history"
	"phased/internal/session"
)

// A daemon's fields may be changed only on the goroutine that runs its monitor.
type daemon struct {
	config  *Config
	warn    func(error)
	monitor *session.Monitor
	metrics http.Server
	totals  totals
}

// Run serves until ctx ends. On each signal from reload, it calls load and applies the new configuration.
func Run(ctx context.Context, config *Config, reload <-chan os.Signal, load func() (*Config, error), warn func(error)) (err error) {
	d := &daemon{config: config, warn: warn, totals: totals{}}
	d.monitor = session.NewMonitor(config.DryRun, warn, func(e *event.Event) { d.totals.note(e, d.monitor.Present) })
	defer func() { err = errors.Join(err, d.monitor.Close("stopped"), d.metrics.Close()) }()
	folder, err := d.openState()
	if err != nil {
		return fmt.Errorf("state_dir: %w", err)
	}
	if folder != nil && !config.DryRun {
		d.monitor.History = history.NewStore(config.StateDir, warn)
	}
	if err := d.limitHistory(config.History); err != nil {
		return err
	}
	if err := d.monitor.Start(config.Source, folder); err != nil {
		return err
	}
	if err := d.open(); err != nil {
		return err
	}
	d.apply(config)

	notify(systemd.SdNotifyReady)
	defer notify(systemd.SdNotifyStopping)
	go d.feedWatchdog(ctx)
	go func() {
		for {
			select {
			case <-reload:
				d.reload(ctx, load)
			case <-ctx.Done():
				return
			}
		}
	}()
	return d.monitor.Run(ctx, func() bool { return true })
}

// openState opens the state folder, and runs any undos that a crash has left.
func (d *daemon) openState() (*state.Folder, error) {
	if d.config.StateDir == "" {
		return nil, nil
	}
	if d.config.DryRun {
		return state.View(d.config.StateDir, d.warn), nil
	}
	folder, err := state.Open(d.config.StateDir, d.warn)
	if err == nil {
		err = d.monitor.Rules.Recover(folder)
	}
	if err == nil || d.config.StateDir != DefaultStateDir || d.config.History > 0 {
		return folder, err
	}
	// The default folder belongs to the system's daemon. Another daemon may run without it, unless a crash
	// could then lose an undo.
	if slices.ContainsFunc(d.config.Rules, func(r rules.Rule) bool { return len(r.Undo) > 0 }) {
		return nil, fmt.Errorf(`%w, or set state_dir: "" to accept that a crash loses the rules' undos`, err)
	}
	d.warn(fmt.Errorf("nothing will be saved: state_dir: %w", err))
	return nil, nil
}

// limitHistory sets the size of the history. A dry run keeps none.
func (d *daemon) limitHistory(size history.Size) error {
	if d.monitor.History != nil {
		return d.monitor.History.SetLimit(size)
	}
	if size > 0 && !d.config.DryRun {
		return errors.New("history: phased was started without a state_dir: restart it with one")
	}
	return nil
}

func (d *daemon) reload(ctx context.Context, load func() (*Config, error)) {
	notify(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
	defer notify(systemd.SdNotifyReady)
	config, err := load()
	if err != nil {
		d.warn(err)
		d.warn(errors.New("the configuration was not reloaded: the old one stays in force"))
		return
	}
	applyNew := func() {
		if config.Fixed != d.config.Fixed {
			d.warn(errors.New("only overhead, history, targets and rules can be reloaded: restart phased for the other changes"))
		}
		d.apply(config)
	}
	// This may read the disk, so it is kept off the sampling loop.
	if err := d.limitHistory(config.History); err != nil {
		d.warn(err)
	}
	for warned := false; ctx.Err() == nil && !d.monitor.Ask(applyNew); warned = true {
		if !warned {
			d.warn(fmt.Errorf("%w: the configuration will be reloaded once it does", session.ErrStuck))
		}
	}
}

// apply makes the targets and the rules match a configuration. It leaves unchanged ones running.
func (d *daemon) apply(config *Config) {
	for _, warning := range config.Warnings {
		d.warn(warning)
	}
	d.monitor.SetBudget(config.Overhead.Cores())
	d.monitor.Rules.SetRules(config.Rules)
	running := map[string]bool{}
	place := func(t *session.Target) int {
		return slices.IndexFunc(config.Targets, func(wanted TargetConfig) bool { return wanted.Name == t.Sampling.Name })
	}
	for _, t := range slices.Clone(d.monitor.Targets) {
		i := place(t)
		if running[t.Sampling.Name] = i >= 0 && reflect.DeepEqual(config.Targets[i].spec(), t.TargetSpec); running[t.Sampling.Name] {
			continue
		}
		if err := d.monitor.Remove(t, "reload"); err != nil {
			d.warn(err)
		}
		if i < 0 {
			delete(d.totals, t.Sampling.Name)
		}
	}
	for _, t := range config.Targets {
		if !running[t.Name] {
			d.monitor.AddWithRetry(t.spec())
		}
	}
	slices.SortStableFunc(d.monitor.Targets, func(a, b *session.Target) int { return place(a) - place(b) })
	d.monitor.Scan()
}

// notify sends a state to systemd, if systemd started the daemon. Errors are ignored, since systemd
// restarts a daemon that it does not hear from.
func notify(state string) { _, _ = systemd.SdNotify(false, state) }

// feedWatchdog notifies systemd's watchdog for as long as the sampling loop answers.
func (d *daemon) feedWatchdog(ctx context.Context) {
	limit, err := systemd.SdWatchdogEnabled(false)
	for err == nil && limit > 0 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(limit / 3):
			d.monitor.Do(func() { notify(systemd.SdNotifyWatchdog) })
		}
	}
}
