//go:build vm

package guest

import (
	"os"
	"slices"
	"testing"

	"phased/event"
)

const (
	configFile = "/etc/phased/phased.yaml"
	shipped    = "/usr/share/doc/phased/"
	dropIns    = "/etc/systemd/system/phased.service.d"

	// An emulated sample costs so much that the default budget would buy too few.
	emulatedPace = "    min_phase: 500ms\n    rate: 300\n"

	watchRedis = `
targets:
  - name: cache
    match: {unit: redis-server.service}
` + emulatedPace
)

// A load keeps redis in one function.
type load struct{ function, command string }

var (
	comparing = load{"lcsCommand", "lcs a b len"}
	counting  = load{"redisPopcount", "bitcount bits"}
)

const fillRedis = "redis-cli setrange a 1000 x; redis-cli setrange b 1000 y; redis-cli setrange bits 20000000 z"

func startRedis(t *testing.T) {
	t.Helper()
	change(t, "systemctl start redis-server; "+fillRedis, "redis-cli flushall; systemctl stop redis-server")
}

// apply puts the load on redis, in place of any other.
func (l load) apply(t *testing.T) {
	t.Helper()
	const stop = "systemctl stop load || true; "
	change(t, stop+"systemd-run --collect --unit load -p StandardOutput=null redis-cli -r -1 "+l.command, stop)
}

// A service is the installed unit, for the length of one test.
type service struct {
	*testing.T
	cursor string // the end of the journal when the test began
}

func configure(t *testing.T, config string) {
	t.Helper()
	check(t, os.WriteFile(configFile, []byte(config), 0o644))
}

func startService(t *testing.T, config string) service {
	t.Helper()
	s := service{t, sh(t, "journalctl --sync; journalctl -n 1 -o json | jq -r .__CURSOR")}
	change(t, "cp "+configFile+" /root/shipped.yaml", "install -D -m 644 /root/shipped.yaml "+configFile+"; rm -rf /var/lib/phased/*")
	configure(t, config)
	t.Cleanup(func() {
		sh(t, "systemctl stop 'phased*'; systemctl reset-failed") // the test may have removed the unit
		if t.Failed() {
			t.Log(s.journal())
		}
	})
	sh(t, "systemctl start phased")
	return s
}

func (s service) journal() string {
	return sh(s.T, "journalctl --all -u phased -o cat --after-cursor '"+s.cursor+"'")
}

func (s service) events() events { return parse(s.T, s.journal()) }

func (s service) property(name string) string {
	return sh(s.T, "systemctl show phased --value -p "+name)
}

// see applies a load, and waits until the journal names its function. It returns the start of that phase.
func (s service) see(l load) event.Event {
	s.Helper()
	before := len(s.events())
	l.apply(s.T)
	var named events
	eventually(s.T, "a phase in "+l.function, func() bool {
		named = slices.DeleteFunc(s.events()[before:], func(e event.Event) bool { return !events{e}.name(l.function) })
		return len(named) > 0
	})
	return named[0]
}

// maskParanoid takes away the drop-in that gives CAP_SYS_ADMIN, as its comment says to.
func maskParanoid(t *testing.T) {
	t.Helper()
	change(t, "mkdir -p "+dropIns+"; ln -s /dev/null "+dropIns+"/phased-paranoid.conf; systemctl daemon-reload",
		"rm -r "+dropIns+"; systemctl daemon-reload")
}
