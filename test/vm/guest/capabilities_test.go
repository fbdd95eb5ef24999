//go:build vm

package guest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"phased/event"
)

func TestKernelNeedsAdminWhenParanoid(t *testing.T) {
	t.Log("perf_event_paranoid starts at", sh(t, "sysctl -n kernel.perf_event_paranoid"))
	attach := func(caps ...string) string { return withCapabilities(caps) + "phased attach -p 1 --duration 1s" }
	for _, level := range []int{3, 4} {
		sysctl(t, "kernel.perf_event_paranoid", level)
		expectFailure(t, attach("bpf", "perfmon", "sys_ptrace"), "perf_event_paranoid")
		sh(t, attach("bpf", "perfmon", "sys_ptrace", "sys_admin"))
	}
}

// The unit's own capabilities suffice for the hardest target, and none of them can be spared.
func TestLeastCapabilities(t *testing.T) {
	sysctl(t, "kernel.perf_event_paranoid", 2)
	maskParanoid(t)
	// To the kernel a program that the loader starts is a library. This one is private, and deleted.
	change(t, "install -o redis -m 500 /usr/bin/redis-server /srv/; systemd-run --collect --unit private --uid redis /lib64/ld-linux-x86-64.so.2 /srv/redis-server --bind 127.0.0.1 --save ''",
		"systemctl stop private")
	await(t, "redis-cli ping")
	sh(t, "rm /srv/redis-server; "+fillRedis)
	s := startService(t, strings.Replace(watchRedis, "redis-server.service", "private.service", 1))
	s.see(comparing)
	s.events().expectSource(t, "lookahead", "bpf")

	works := func(caps []string) bool {
		out, err := try(withCapabilities(caps) + "phased attach --unit private.service --duration 5s --record /tmp/least.trace" + sampling)
		named := namesKernel(t, "/tmp/least.trace")
		all := parse(t, out)
		return err == nil && named && all.name(comparing.function) && all.of(event.Attach)[0].Source == "lookahead"
	}
	granted := strings.Fields(strings.ReplaceAll(s.property("AmbientCapabilities"), "cap_", ""))
	sh(t, "systemctl stop phased")
	if slices.Contains(granted, "sys_admin") || !works(granted) {
		t.Fatalf("%v are too many or too few", granted)
	}
	for i, spared := range granted {
		if works(slices.Concat(granted[:i], granted[i+1:])) {
			t.Errorf("%s is not needed", spared)
		}
	}
}

// withCapabilities returns a prefix that runs a command as the service's user.
func withCapabilities(names []string) string {
	list := "+" + strings.Join(names, ",+")
	return fmt.Sprintf("prlimit --memlock=unlimited setpriv --reuid phased --regid phased --clear-groups --inh-caps %s --ambient-caps %s ", list, list)
}
