package launch

import (
	"errors"
	"os"
	"testing"
)

func TestFindSearchesAsExecvpDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Mkdir("a", 0o755), os.WriteFile("a/both", nil, 0o644), os.WriteFile("a/text", nil, 0o644), os.WriteFile("both", nil, 0o755)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", "a:")
	if path, err := Find("both"); path != "./both" {
		t.Errorf("got %q, %v", path, err)
	}
	for name, want := range map[string]int{"text": notExecutable, "a/text": notExecutable, "absent": notFound, "a/absent": notFound, "": notFound} {
		_, err := Find(name)
		if failure, _ := errors.AsType[Error](err); failure.Status != want {
			t.Errorf("%q: got %v with status %d, want %d", name, err, failure.Status, want)
		}
	}
	_ = os.Unsetenv("PATH")
	if path, err := Find("sh"); path != "/bin/sh" {
		t.Errorf("with no PATH, got %q, %v", path, err)
	}
}
