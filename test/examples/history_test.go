package examples

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"phased/test/needs"
	"phased/test/testbed"
)

// startTasks starts a workload that repeats one task until it is turned to another.
func startTasks(t *testing.T, bed *testbed.Bed, first string) (turnTo func(task any)) {
	cmd := exec.Command(bed.Path("workload"), "-serve")
	requests, err := cmd.StdinPipe()
	check(t, err)
	replies, err := cmd.StdoutPipe()
	check(t, err)
	check(t, bed.Start(cmd))
	var task atomic.Value
	task.Store(first)
	go func() {
		for done := bufio.NewScanner(replies); ; {
			if _, err := fmt.Fprintln(requests, task.Load()); err != nil || !done.Scan() {
				return
			}
		}
	}()
	return task.Store
}

// The workload does one thing until it is steady, and then another.
func TestNewBehaviour(t *testing.T) {
	needs.Program(t, "flock")
	needs.PerfEvents(t)
	bed, err := testbed.New()
	check(t, err)
	t.Cleanup(func() { check(t, bed.Close()) })
	folder, err := filepath.Abs(examples + "new-behaviour")
	check(t, err)
	config, err := os.ReadFile(folder + "/phased.yaml")
	check(t, err)
	adapt := strings.NewReplacer("{unit: redis-server}", "{exe: "+bed.Path("workload")+"}", "/etc/phased", folder, "/var/lib/phased, 20", bed.Path("state")+", 2")
	check(t, os.WriteFile(bed.Path("phased.yaml"), []byte(adapt.Replace(string(config))), 0o600))
	reports := bed.Path("state/reports")
	check(t, os.MkdirAll(reports, 0o700))
	for _, old := range []string{"20200101T000000Z", "20200102T000000Z"} {
		check(t, os.WriteFile(filepath.Join(reports, old+"-cache-phase-1.html"), nil, 0o600))
	}

	launch(t, bed, exec.Command(bed.Path("phased"), "daemon", "--config", bed.Path("phased.yaml"), "--state-dir", bed.Path("state"), "--socket", ""))
	turnTo := startTasks(t, bed, "sort")
	awaitText(t, bed.Path("output"), `"event":"steady"`)
	turnTo("match")
	check(t, testbed.Await(func() error {
		pages, _ := filepath.Glob(reports + "/*.html")
		if len(pages) != 2 || strings.Contains(pages[0], "20200101") {
			return fmt.Errorf("the reports are %q", pages)
		}
		if data := dataOf(pages[1]); !strings.Contains(data, "slices.partitionOrdered") || !strings.Contains(data, "regexp.(*Regexp)") {
			return fmt.Errorf("%s lacks the new phase or the one before", pages[1])
		}
		return nil
	}))
}

// dataOf returns the JSON that is packed in a report, or as much of it as has been written.
func dataOf(path string) string {
	page, _ := os.ReadFile(path)
	packed := regexp.MustCompile(`id="data"[^>]*>([^<]*)`).FindSubmatch(page)
	if packed == nil {
		return ""
	}
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(packed[1])))
	if err != nil {
		return ""
	}
	data, _ := io.ReadAll(unpacked)
	return string(data)
}
