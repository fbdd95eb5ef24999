package discover

import (
	"strings"
	"testing"

	"phased/internal/proc"
)

func TestMatch(t *testing.T) {
	p := &Process{
		PID:     7,
		name:    func() string { return "postgres-archiv" },
		exe:     func() string { return "/opt/pg/postgres-archiver" },
		args:    func() []string { return []string{"postgres-archiver"} },
		cgroups: func() []string { return []string{"/", `/system.slice/db\x2da@15.service/payload`} },
		stat:    func() proc.Info { return proc.Info{VSize: 1} },
	}
	const none, unit = "no match", `/system.slice/db\x2da@15.service`
	for s, want := range map[Selector]string{
		{Name: "postgres-archiver"}: "", {Name: "*archiver"}: "", {Name: "postgres"}: none, {Exe: "/opt/*/postgres*"}: "",
		{Unit: `db\x2da@15`}: unit, {Unit: "db*"}: unit, {Unit: "system.slice"}: "/system.slice", {Unit: "payload"}: none,
		{Cgroup: "/sys/fs/cgroup/system.slice/"}: "/system.slice", {Cgroup: "system.slice/*"}: unit, {Cgroup: "/system"}: none,
		{Unit: "db*", PID: 8}: none,
	} {
		got, ok := s.Normalised().Match(p)
		if !ok {
			got = none
		}
		if got != want {
			t.Errorf("%v gives %q, want %q", s, got, want)
		}
	}
}

func TestContainerAndPod(t *testing.T) {
	id, uid := "0123456789ab"+strings.Repeat("c", 52), "1f0e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
	for cgroup, want := range map[string][2]string{
		"/system.slice/redis.service":                 {},
		"/docker/" + id:                               {id[:12]},
		"/machine.slice/libpod-" + id + ".scope/init": {id[:12]},
		"/kubepods/burstable/pod" + uid + "/" + id:    {id[:12], uid},
		"/kubepods.slice/kubepods-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice/cri-containerd-" + id + ".scope": {id[:12], uid},
	} {
		if container, pod := containerOf([]string{cgroup}); [2]string{container, pod} != want {
			t.Errorf("%s gives %q and %q", cgroup, container, pod)
		}
	}
}
