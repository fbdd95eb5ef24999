//go:build vm

package guest

import (
	"strings"
	"testing"

	"phased/event"
)

// allow installs a polkit rule from the package.
func allow(t *testing.T, rules string) {
	t.Helper()
	change(t, "cp "+shipped+"configs/polkit/"+rules+" /etc/polkit-1/rules.d/; systemctl restart polkit", "rm /etc/polkit-1/rules.d/"+rules)
}

// startExample starts the service on an example from the package.
func startExample(t *testing.T, name string) service {
	t.Helper()
	startRedis(t)
	config := sh(t, "cat "+shipped+"examples/"+name+"/phased.yaml")
	return startService(t, strings.Replace(config, "    match:", emulatedPace+"    match:", 1))
}

func TestTuneDExample(t *testing.T) {
	change(t, "systemctl start tuned", "tuned-adm off; systemctl stop tuned")
	allow(t, "phased-tuned.rules")
	s := startExample(t, "tuned")
	s.see(comparing)
	await(t, "grep -x throughput-performance /etc/tuned/active_profile")
	s.see(counting)
	await(t, "grep -x latency-performance /etc/tuned/active_profile")
}

func TestCgroupWeightExample(t *testing.T) {
	const weight = " /sys/fs/cgroup/system.slice/redis-server.service/cpu.weight"
	allow(t, "phased-set-property.rules")
	s := startExample(t, "cgroup-weight")
	s.see(comparing)
	await(t, "grep -x 20"+weight)
	sh(t, "systemctl stop phased")
	await(t, "grep -x 100"+weight)
}

func TestNewBehaviourExample(t *testing.T) {
	change(t, "cp "+shipped+"examples/new-behaviour/save-report.sh /etc/phased", "rm /etc/phased/save-report.sh")
	s := startExample(t, "new-behaviour")
	s.see(counting)
	eventually(t, "the end of warm-up", func() bool { return len(s.events().of(event.Steady)) > 0 })
	s.see(comparing)
	const data = `grep -oh 'id="data"[^<]*' /var/lib/phased/reports/*.html | tail -n 1 | cut -d '>' -f 2 | base64 -d | gunzip`
	eventually(t, "a report of the new phase and the one before", func() bool {
		report, _ := try(data)
		return strings.Contains(report, comparing.function) && strings.Contains(report, counting.function)
	})
}
