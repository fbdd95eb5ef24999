package examples

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"phased/test/needs"
	"phased/test/testbed"
)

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
	check(t, bed.Start(exec.Command(bed.Path("workload"), "-tasks", "sort=20s,match=1m")))
	awaitText(t, bed.Path("output"), `"label":"[^"]*(match|regexp)`)
	check(t, testbed.Await(func() error {
		pages, _ := filepath.Glob(reports + "/*.html")
		if len(pages) != 2 || strings.Contains(pages[0], "20200101") {
			return fmt.Errorf("the reports are %q", pages)
		}
		if page, _ := os.ReadFile(pages[1]); !strings.Contains(string(page), "main.sort") || !strings.Contains(string(page), "main.match") {
			return fmt.Errorf("%s lacks the new phase or the one before", pages[1])
		}
		return nil
	}))
}
