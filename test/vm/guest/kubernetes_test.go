//go:build vm

package guest

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"phased/word/profile"
)

// staticPod returns the pod and the configuration of the shipped manifest. A control plane is too slow when
// emulated, so a folder stands in for the ConfigMap, and the guest has no network for pods.
func staticPod(t *testing.T) (pod []byte, config string) {
	manifest := strings.NewReplacer("configMap: {name: phased}", "hostPath: {path: /srv/node/config}", "image: ", "image: localhost/").
		Replace(sh(t, "cat "+shipped+"configs/kubernetes.yaml"))
	var objects struct {
		Data map[string]string
		Spec struct{ Template struct{ Spec map[string]any } }
	}
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		check(t, yaml.Unmarshal([]byte(document), &objects))
	}
	spec := objects.Spec.Template.Spec
	spec["hostNetwork"] = true
	pod, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]string{"name": "phased"}, "spec": spec})
	check(t, err)
	return pod, objects.Data["phased.yaml"]
}

const cachePod = `{apiVersion: v1, kind: Pod, metadata: {name: cache}, spec: {hostNetwork: true, containers: [{name: cache, image: "localhost/cache:local"}]}}`

// readyPod waits until the kubelet says that a pod is ready, and returns its UID and its container's id.
func readyPod(t *testing.T, name string) (uid, container string) {
	var pods struct {
		Items []struct {
			Metadata struct{ UID string }
			Status   struct {
				ContainerStatuses []struct {
					Name, ContainerID string
					Ready             bool
				}
			}
		}
	}
	within(t, 3*waitLimit, "the pod "+name, func() bool {
		reply, err := http.Get("http://127.0.0.1:10255/pods")
		if err != nil {
			return false
		}
		text, _ := io.ReadAll(reply.Body) // decoding fails on a part
		check(t, reply.Body.Close())
		check(t, json.Unmarshal(text, &pods))
		for _, pod := range pods.Items {
			for _, c := range pod.Status.ContainerStatuses {
				if c.Name == name && c.Ready {
					uid, container = pod.Metadata.UID, strings.TrimPrefix(c.ContainerID, "containerd://")
				}
			}
		}
		return container != ""
	})
	return uid, container
}

func TestPodUnderAKubelet(t *testing.T) {
	prepareForContainers(t)
	const log = "cat /var/log/pods/*/phased/*.log | cut -d ' ' -f 4-"
	t.Cleanup(func() {
		if t.Failed() {
			out, _ := try("journalctl -n 40 -o cat -u 'node-*'; " + log)
			t.Log(out)
		}
		sh(t, "systemctl stop 'node-*' 'kubepods*'; rm -rf /run/phased")
	})
	pod, config := staticPod(t)
	sh(t, "mkdir -p /srv/node/{pods,config}")
	check(t, os.WriteFile("/srv/node/config/phased.yaml", []byte(config+"\n    rate: 50\nhistory: 100MB\n"), 0o644))
	check(t, os.WriteFile("/srv/node/pods/phased", pod, 0o644))
	check(t, os.WriteFile("/srv/node/pods/cache", []byte("---\n"+cachePod), 0o644))
	sh(t, "timeout 10m bash -eu node.sh")
	readyPod(t, "phased")
	uid, container := readyPod(t, "cache")

	await(t, fillRedis)
	comparing.apply(t)
	expectStacks(t, "cache", redisStack, profile.Whole)
	eventually(t, "a phase", func() bool { return parse(t, sh(t, log)).name(comparing.function) })
	all := parse(t, sh(t, log))
	if all.expectContainer(t, container); all.lastPhase().Pod != uid {
		t.Errorf("the pod is %s, not %q", uid, all.lastPhase().Pod)
	}
	sh(t, "phased status | grep cache")
}
