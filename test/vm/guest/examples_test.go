//go:build vm

package guest

import (
	"strings"
	"testing"
)

// startExample starts the service on an example from the package, with the polkit rule that it names.
func startExample(t *testing.T, name, rules string) service {
	t.Helper()
	const shipped = "/usr/share/doc/phased/"
	change(t, "cp "+shipped+"configs/polkit/"+rules+" /etc/polkit-1/rules.d/; systemctl restart polkit", "rm /etc/polkit-1/rules.d/"+rules)
	startRedis(t)
	config := sh(t, "cat "+shipped+"examples/"+name+"/phased.yaml")
	return startService(t, strings.Replace(config, "    match:", emulatedPace+"    match:", 1))
}

func TestTuneDExample(t *testing.T) {
	change(t, "systemctl start tuned", "tuned-adm off; systemctl stop tuned")
	s := startExample(t, "tuned", "phased-tuned.rules")
	s.see(comparing)
	await(t, "grep -x throughput-performance /etc/tuned/active_profile")
	s.see(counting)
	await(t, "grep -x latency-performance /etc/tuned/active_profile")
}

func TestCgroupWeightExample(t *testing.T) {
	const weight = " /sys/fs/cgroup/system.slice/redis-server.service/cpu.weight"
	s := startExample(t, "cgroup-weight", "phased-set-property.rules")
	s.see(comparing)
	await(t, "grep -x 20"+weight)
	sh(t, "systemctl stop phased")
	await(t, "grep -x 100"+weight)
}
