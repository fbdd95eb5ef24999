//go:build vm

package guest

import (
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

const commands = "/var/lib/phased/commands"

func expectCommands(t *testing.T, want string) {
	t.Helper()
	const list = "xargs <" + commands
	await(t, list+" | grep '^"+want+"'")
	if got := sh(t, list); got != want {
		t.Fatalf("the rule's commands were %q, want %q", got, want)
	}
}

// withoutPhased leaves no trace of the package, until the test ends.
func withoutPhased(t *testing.T) {
	change(t, "dpkg --purge phased; userdel phased",
		"dpkg --purge phased; rm -rf /etc/phased /var/lib/phased /var/log/phased; dpkg --install phased.deb")
}

// leftovers lists the files that are named after phased.
func leftovers(t *testing.T) string {
	return sh(t, "find /etc /run /usr /var/lib /var/log -xdev -name '*phased*' ! -path '/var/lib/payload/*' -prune -print | sort | xargs")
}

// upgradeAndRemove takes a running service from the last release to this one, and then removes it.
func (p packager) upgradeAndRemove(t *testing.T) {
	sh(t, p.install+"released."+p.format+"; id phased")
	expectFailure(t, "systemctl is-active phased", "inactive")
	startRedis(t)
	s := startService(t, watchRedis+logRule)
	sh(t, "systemctl enable phased")
	counted, compared := s.see(counting), s.see(comparing)
	expectCommands(t, "run")

	t.Log("the old daemon has saved its phases, and dies owing an undo")
	sh(t, "systemctl restart phased")
	expectCommands(t, "run undo run")
	// The upgrade's restart kills it, and until then it is paused so that it cannot undo its rule.
	change(t, "mkdir -p "+dropIns+`; printf '[Service]\nKillSignal=SIGKILL\n' >`+dropIns+"/crash.conf", "rm -rf "+dropIns+"; systemctl daemon-reload")
	sh(t, "systemctl kill -s STOP phased; systemctl stop load; grep undo /var/lib/phased/undo.json")
	sh(t, p.install+"phased."+p.format+"; systemctl is-active phased; cmp /usr/bin/phased /proc/$(systemctl show phased --value -p MainPID)/exe")
	expectCommands(t, "run undo run undo")

	t.Log("the new one pays it only once, and knows the phases")
	sh(t, "rm -r "+dropIns+"; systemctl daemon-reload; echo 'history: 10MB' >>"+configFile+"; systemctl restart phased")
	expectKnown := func(l load, old event.Event) {
		if again := s.see(l); again.Phase != old.Phase || again.Label != old.Label {
			t.Errorf("%v came back as %v", old, again)
		}
	}
	expectKnown(counting, counted)
	expectCommands(t, "run undo run undo")
	expectKnown(comparing, compared)

	t.Log("removal undoes the rule, and keeps the history")
	await(t, "tail -n 1 "+commands+" | grep run")
	sh(t, p.remove+`; test -z "$(pgrep -x phased)"; tail -n 1 `+commands+" | grep undo")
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
