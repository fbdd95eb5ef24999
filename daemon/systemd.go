package daemon

import (
	"context"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
)

const (
	ready    = systemd.SdNotifyReady
	stopping = systemd.SdNotifyStopping
)

func reloading() string { return systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec() }

// notify tells systemd, if that is what started us. If it cannot hear, it will restart us.
func notify(state string) { _, _ = systemd.SdNotify(false, state) }

// feedWatchdog reassures systemd for as long as the sampling loop answers.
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
