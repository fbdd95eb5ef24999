//go:build vm

package guest

import (
	"fmt"
	"strings"
	"testing"

	"phased/event"
	"phased/word/profile"
)

// The guest has no network, and so its containers share its loopback.
const podmanRun = "podman run --detach --network host --stop-timeout 0 "

func prepareForContainers(t *testing.T) {
	sh(t, "grep -w overlay /proc/filesystems || insmod overlay.ko")
	sysctl(t, "kernel.perf_event_paranoid", 2)
	// In a container phased is root, but cannot write to another user's folder.
	change(t, "rm -rf /var/lib/phased; mkdir /var/lib/phased", "rm -rf /var/lib/phased")
}

// redisStack needs the unwinding tables and the symbols of both the program and its C library.
const redisStack = "__libc_start_main .*main aeMain .*processCommand call lcsCommand"

// expectContainer checks that the first instance is the process of a container, and is sampled with look-ahead.
func (all events) expectContainer(t *testing.T, id string) {
	t.Helper()
	all.expectSource(t, "lookahead", "bpf")
	if e := all.of(event.Attach)[0]; e.Container == "" || !strings.HasPrefix(id, e.Container) || fmt.Sprint(e.PID) != sh(t, "pgrep -x redis-server") {
		t.Errorf("want the process of container %s, got %+v", id, e.Common)
	}
}

func TestContainerWatchesOthers(t *testing.T) {
	prepareForContainers(t)
	sh(t, "podman load --input image.tar; podman load --input /srv/cache.tar")
	const config = "history: 100MB\ntargets:\n  - name: cache\n    match: {exe: /app/redis-server}\n" + lightPace +
		"  - name: python\n    match: {name: python3}\n" + lightPace
	change(t, "echo '"+config+"' >/srv/phased.yaml", "podman rm --all --force --time 0")
	sh(t, podmanRun+`--name phased --pid host --read-only --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
		--cap-drop all --cap-add BPF,PERFMON,SYS_PTRACE,DAC_READ_SEARCH,CHECKPOINT_RESTORE,SYSLOG,IPC_LOCK \
		-v /srv/phased.yaml:/etc/phased/phased.yaml:ro -v /var/lib/phased:/var/lib/phased phased:local`)
	log := func() string { return sh(t, "podman logs phased") }
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(log())
		}
	})

	id := sh(t, podmanRun+"cache:local 2>/dev/null")
	await(t, fillRedis)
	comparing.apply(t)
	expectStacks(t, "cache", redisStack, profile.Whole)
	eventually(t, "a phase", func() bool { return parse(t, log()).name(comparing.function) })
	parse(t, log()).expectContainer(t, id)
	sh(t, "systemctl stop load")

	sh(t, podmanRun+"-v /usr:/usr:ro -v "+payload+":/work:ro -w /work --entrypoint '' cache:local "+python.command)
	expectStacks(t, "python", python.stack, profile.Whole)
}
