package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"phased/test/needs"
)

func TestManualsProgramBuildsOutsideTheRepository(t *testing.T) {
	needs.PerfEvents(t)
	page, err := os.ReadFile("../../docs/library.md")
	root, rootErr := filepath.Abs("../..")
	if err != nil || rootErr != nil {
		t.Fatal(err, rootErr)
	}
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllSubmatch(page, -1)
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/main.go", blocks[1][1], 0o600); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("sh", "-ec", strings.ReplaceAll(string(blocks[0][1]), "/path/to/phased", root)+"go build")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	busy := exec.Command("timeout", "3", "sh", "-c", "while :; do :; done")
	if err := busy.Start(); err != nil {
		t.Fatal(err)
	}
	defer busy.Wait() //nolint:errcheck // it is meant to time out
	if out, err := exec.Command(dir+"/tuner", strconv.Itoa(busy.Process.Pid)).CombinedOutput(); err != nil || !strings.HasPrefix(string(out), "phase 1 ") {
		t.Errorf("got %v: %s", err, out)
	}
}
