//go:build vm

package guest

import (
	"strings"
	"testing"

	"phased/event"
	"phased/word/profile"
)

const (
	kubectl = "/opt/kubernetes/bin/kubectl --kubeconfig /srv/cluster/kubeconfig --namespace phased "
	rollout = kubectl + "rollout status daemonset/phased --timeout 6m"

	// The guest has no network for pods, and so its node is tainted as not ready.
	applyManifest = `sed -e 's,image: ,&localhost/,; s/^\( *\)hostPID.*/&\n\1hostNetwork: true/; s/^\( *\)min_phase.*/&\n\1rate: 50/; s/^\( *\)targets:/\1history: 100MB\n&/' ` +
		shipped + "configs/kubernetes.yaml | " + kubectl + "apply -f -"
	runCache = kubectl + `run cache --image localhost/cache:local --overrides '{"spec": {"hostNetwork": true, "automountServiceAccountToken": false,
		"tolerations": [{"operator": "Exists"}]}}'`
)

func TestDaemonSet(t *testing.T) {
	prepareForContainers(t)
	t.Cleanup(func() {
		if t.Failed() {
			out, _ := try("set +e; " + kubectl + "describe pods; " + kubectl + "logs daemonset/phased; journalctl -n 40 -u 'cluster-*'")
			t.Log(out)
		}
		sh(t, "systemctl stop 'cluster-*' kubepods.slice; rm -rf /run/phased")
	})
	sh(t, "timeout 10m bash -eu cluster.sh")
	sh(t, applyManifest+"; "+rollout)
	await(t, runCache)
	sh(t, kubectl+"wait --for condition=Ready pod/cache --timeout 3m")
	await(t, fillRedis)
	comparing.apply(t)

	var log events
	seePhase := func() event.Event {
		eventually(t, "a phase", func() bool {
			log = parse(t, sh(t, kubectl+"logs daemonset/phased"))
			return log.name(comparing.function)
		})
		return log.lastPhase()
	}
	first := seePhase()
	uid, id, _ := strings.Cut(sh(t, kubectl+"get pod cache -o jsonpath='{.metadata.uid} {.status.containerStatuses[0].containerID}'"), " containerd://")
	if log.expectContainer(t, id); first.Pod != uid {
		t.Errorf("the pod is %s, not %s", uid, first.Pod)
	}
	expectStacks(t, "cache", redisStack, profile.Whole)
	sh(t, kubectl+"exec daemonset/phased -- phased status | grep "+first.Label)

	t.Log("a new pod knows the phase")
	sh(t, kubectl+"rollout restart daemonset/phased; "+rollout)
	if again := seePhase(); again.Phase != first.Phase || again.Seen <= first.Seen {
		t.Errorf("%v came back as %v", first, again)
	}
}
