//go:build vm

package guest

import (
	"slices"
	"strings"
	"testing"

	"phased/event"
)

// A packager has the commands for one format of package.
type packager struct{ format, install, remove string }

var (
	deb = packager{"deb", "dpkg --force-confold --install ", "dpkg --remove phased"}
	// The guest's own packages are not in rpm's database.
	rpm = packager{"rpm", "rpm --nodeps --upgrade ", "rpm --erase phased"}
)

// logRule adds a line for each of its commands. The last release can read it too.
const logRule = `
rules:
  - target: cache
    when: {function: lcsCommand}
    run: [sh, -c, "echo run >>/var/lib/phased/commands"]
    undo: [sh, -c, "echo undo >>/var/lib/phased/commands"]
`

const (
	commands    = "/var/lib/phased/commands"
	lastCommand = "tail -n 1 " + commands + " | grep "
)

// withoutPhased leaves no trace of the package, until the test ends.
func withoutPhased(t *testing.T) {
	change(t, "dpkg --purge phased; userdel phased",
		"rpm --erase phased || true; dpkg --purge phased; rm -rf /etc/phased /var/lib/phased /var/log/phased; dpkg --install phased.deb")
}

// leftovers lists the files that are named after phased, apart from those of the tests and their containers.
func leftovers(t *testing.T) string {
	return sh(t, "find /etc /run /usr /var/lib /var/log -xdev -regex '/var/l../\\(payload\\|container.\\|kubelet\\|pods\\)' -prune -o -name '*phased*' -prune -print | sort | xargs")
}

// upgradeAndRemove takes a running service from the last release to this one, and then removes it.
func (p packager) upgradeAndRemove(t *testing.T) {
	// The old daemon will be paused for longer than the watchdog allows.
	change(t, "mkdir -p "+dropIns+`; printf '[Service]\nWatchdogSec=0\n' >`+dropIns+"/test.conf", "rm -rf "+dropIns)
	sh(t, p.install+"released."+p.format+"; id phased")
	expectFailure(t, "systemctl is-active phased", "inactive")
	startRedis(t)
	s := startService(t, strings.Replace(watchRedis, emulatedPace, "    min_phase: 2s\n    rate: 100\n", 1)+logRule)
	sh(t, "systemctl enable --no-reload phased")
	s.see(counting)
	s.see(comparing)
	old := s.events().of(event.PhaseStart)

	t.Log("the old daemon saves its phases, and later dies owing an undo")
	sh(t, "systemctl restart phased")
	await(t, lastCommand+"run")
	// The upgrade's restart kills it, and until then it is paused so that it cannot undo its rule.
	sh(t, "echo KillSignal=SIGKILL >>"+dropIns+"/test.conf")
	sh(t, "systemctl kill -s STOP phased; systemctl stop load; "+lastCommand+"run; : >"+commands)
	sh(t, p.install+"phased."+p.format+"; systemctl is-active phased; cmp /usr/bin/phased /proc/$(systemctl show phased --value -p MainPID)/exe")
	await(t, lastCommand+"undo")

	t.Log("the new one pays it only once, and knows the phases")
	sh(t, "systemctl stop phased; rm -r "+dropIns+"; systemctl daemon-reload; echo 'history: 10MB' >>"+configFile+"; systemctl start phased")
	expectKnown := func(l load) {
		again := s.see(l)
		if !slices.ContainsFunc(old, func(e event.Event) bool { return e.Phase == again.Phase && e.Label == again.Label }) {
			t.Errorf("%v is none of %v", again, old)
		}
	}
	expectKnown(counting)
	if ran := sh(t, "cat "+commands); ran != "undo" {
		t.Errorf("since the upgrade, the rule's commands were %q", ran)
	}
	expectKnown(comparing)

	t.Log("removal undoes the rule, and keeps the history")
	await(t, lastCommand+"run")
	sh(t, p.remove+`; test -z "$(pgrep -x phased)"; `+lastCommand+"undo")
	sh(t, "find /var/lib/phased/history -type f | grep .")
}

func TestDeb(t *testing.T) {
	withoutPhased(t)
	deb.upgradeAndRemove(t)
	sh(t, "grep lcsCommand "+configFile+"; dpkg --purge phased")
	if left := leftovers(t); left != "" {
		t.Errorf("purging left %s", left)
	}
}

func TestRPM(t *testing.T) {
	withoutPhased(t)
	sysctl(t, "kernel.perf_event_paranoid", 2)
	rpm.upgradeAndRemove(t)
	sh(t, "grep lcsCommand "+configFile+".rpmsave")
	if left := leftovers(t); left != "/etc/phased /var/lib/phased /var/log/phased" {
		t.Errorf("removal left %s", left)
	}
}

func TestTarball(t *testing.T) {
	withoutPhased(t)
	sh(t, "tar -xzf phased.tar.gz -C / --strip-components=1 --skip-old-files; systemd-sysusers; systemctl daemon-reload")
	startRedis(t)
	startService(t, watchRedis).see(comparing)
}
