//go:build vm

package guest

import (
	"strings"
	"testing"

	"phased/event"
)

func TestShippedFiles(t *testing.T) {
	if out := sh(t, "systemd-analyze verify --man=no phased.service"); out != "" {
		t.Error(out)
	}
	t.Log(sh(t, "systemd-analyze security phased.service | tail -1"))
	change(t, "systemctl start phased; phased status", "systemctl stop phased")
}

func TestKernelServiceWatchesRedis(t *testing.T) {
	startRedis(t)
	s := startService(t, watchRedis)
	s.see(comparing)
	s.see(counting)
	s.events().expectSource(t, "lookahead", "bpf")
	if users := sh(t, "ps -o user= -C phased,redis-server | sort | xargs"); users != "phased redis" {
		t.Errorf("they run as %s", users)
	}

	state := parse(t, sh(t, "timeout 5 phased watch || true"))
	if !state.name(counting.function) || !state[0].Replayed {
		t.Errorf("the socket gave %+v", state)
	}
	const asMember = "setpriv --reuid nobody --regid phased --clear-groups "
	expectFailure(t, asMember+"phased status", "/run/phased/phased.sock")
	configure(t, "socket_group: phased\n"+watchRedis)
	sh(t, "systemctl restart phased; "+asMember+"phased status")
	expectFailure(t, asNobody+"phased status", "/run/phased/phased.sock")
}

// noteRule keeps the name of the last command that ran, and the capabilities that it had.
const noteRule = `
rules:
  - target: cache
    when: {function: lcsCommand}
    run: [sh, -c, "grep -E '^Cap(Prm|Eff|Amb)' /proc/self/status >/var/lib/phased/caps; echo run >/var/lib/phased/note"]
    undo: [sh, -c, "sleep 1; echo undo >/var/lib/phased/note"]
`

const (
	ruleRan    = "grep -x run /var/lib/phased/note"
	ruleUndone = "grep -x undo /var/lib/phased/note"
)

func TestLifeOfTheService(t *testing.T) {
	startRedis(t)
	s := startService(t, watchRedis+noteRule)
	s.see(counting)
	s.see(comparing)
	await(t, ruleRan)
	if caps := sh(t, "cut -f2 /var/lib/phased/caps | sort -u"); strings.Trim(caps, "0") != "" {
		t.Errorf("a command had the capabilities %s", caps)
	}
	ping := s.property("WatchdogTimestampMonotonic")
	eventually(t, "a ping of the watchdog", func() bool { return s.property("WatchdogTimestampMonotonic") != ping })
	phase, pid := s.events().lastPhase().Phase, s.property("MainPID")

	t.Log("a bad file is refused")
	configure(t, "tragets: []\n")
	expectFailure(t, "systemctl reload phased", "failed")

	t.Log("a good one adds a target, and leaves the other alone")
	configure(t, watchRedis+"  - {name: bus, match: {unit: dbus.service}}\n"+noteRule)
	sh(t, "systemctl reload phased")
	eventually(t, "the new target", func() bool { return len(s.events().of(event.Attach)) == 2 })
	if len(s.events().of(event.Detach)) > 0 || s.property("MainPID") != pid || s.property("ActiveState") != "active" {
		t.Error("reloading disturbed the service")
	}

	t.Log("stopping undoes the rule, and phases keep their ids")
	sh(t, "systemctl stop phased; "+ruleUndone)
	if result := s.property("Result"); result != "success" {
		t.Errorf("stopping ended in %s", result)
	}
	sh(t, "systemctl start phased")
	await(t, ruleRan)
	if again := s.events().lastPhase().Phase; again != phase {
		t.Errorf("phase %d came back as %d", phase, again)
	}

	t.Log("after SIGKILL systemd restarts it, and it runs the undo that it owes")
	sh(t, "systemctl kill -s STOP phased; systemctl stop load; "+ruleRan+"; systemctl kill -s KILL phased")
	await(t, ruleUndone)
	await(t, "systemctl is-active phased")

	t.Log("it follows redis across a restart")
	sh(t, "systemctl restart redis-server; "+fillRedis)
	s.see(counting)
}
