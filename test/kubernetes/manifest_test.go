// Package kubernetes holds the manifest to Kubernetes' own types. It is a module of its own, so that
// phased does not depend on them.
package kubernetes

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// decode is as strict as the API server: an unknown or repeated field is an error.
func decode(t *testing.T, document string) (runtime.Object, error) {
	scheme := runtime.NewScheme()
	check(t, core.AddToScheme(scheme))
	check(t, apps.AddToScheme(scheme))
	object, _, err := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer().Decode([]byte(document), nil, nil)
	return object, err
}

func TestManifest(t *testing.T) {
	text, err := os.ReadFile("../../configs/kubernetes.yaml")
	check(t, err)
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		object, err := decode(t, document)
		check(t, err)
		switch object := object.(type) {
		case *core.ConfigMap:
			phased := exec.Command("go", "-C", "../..", "run", "./cmd/phased", "daemon", "--check", "--config", "/dev/stdin")
			phased.Stdin = strings.NewReader(object.Data["phased.yaml"])
			if out, err := phased.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		case *apps.DaemonSet:
			selector, err := meta.LabelSelectorAsSelector(object.Spec.Selector)
			if check(t, err); !selector.Matches(labels.Set(object.Spec.Template.Labels)) {
				t.Error("the DaemonSet does not select its own pods")
			}
			if _, err := decode(t, strings.ReplaceAll(document, "hostPID", "hostPid")); err == nil {
				t.Error("a misspelt field was accepted")
			}
		}
	}
}
