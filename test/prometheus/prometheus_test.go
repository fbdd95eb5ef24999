// Package prometheus checks the metrics and the shipped rules with a real Prometheus.
package prometheus

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"phased/test/needs"
	"phased/test/testbed"
)

const rules = "../../configs/prometheus-rules.yaml"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func promtool(t *testing.T, input io.Reader, args ...string) {
	t.Helper()
	cmd := exec.Command(needs.Program(t, "promtool"), args...)
	cmd.Stdin = input
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v:\n%s", args, err, out)
	}
}

func TestEachAlertFiresOnlyWhereItShould(t *testing.T) {
	promtool(t, nil, "check", "rules", rules)
	promtool(t, nil, "test", "rules", "testdata/alerts.yaml")
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	return listener.Addr().String()
}

// host starts a daemon whose target has one instance for each task, and returns its address.
func host(t *testing.T, bed *testbed.Bed, name string, tasks ...string) string {
	check(t, os.Link(bed.Path("workload"), bed.Path(name)))
	for _, task := range tasks {
		check(t, bed.Start(exec.Command(bed.Path(name), "-rounds", "5000", "-each", "10ms", "-tasks", task+",sleep")))
	}
	address := freeAddress(t)
	_, err := bed.Daemon(fmt.Sprintf("{metrics: %q, targets: [{name: app, match: {exe: DIR/%s}}]}", address, name))
	check(t, err)
	return address
}

const scraping = `
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [%q]
scrape_configs: [{job_name: phased, static_configs: [{targets: [%q, %q]}]}]
`

func TestSharesAcrossTwoDaemons(t *testing.T) {
	needs.PerfEvents(t)
	prometheus := needs.Program(t, "prometheus")
	bed, err := testbed.New()
	check(t, err)
	t.Cleanup(func() { check(t, bed.Close()) })
	first, second := host(t, bed, "first", "sort", "match"), host(t, bed, "second", "sort", "sleep")

	ruleFile, err := filepath.Abs(rules)
	check(t, err)
	config, server := bed.Path("prometheus.yaml"), freeAddress(t)
	check(t, os.WriteFile(config, fmt.Appendf(nil, scraping, ruleFile, first, second), 0o600))
	check(t, bed.Start(exec.Command(prometheus, "--config.file", config, "--web.listen-address", server,
		"--storage.tsdb.path", bed.Path("data"), "--log.level", "error")))

	check(t, testbed.Await(func() error {
		got, err := sharesByPackage(server)
		for name, want := range map[string]float64{"slices": 0.5, "regexp": 0.25, "(idle)": 0.25} {
			if math.Abs(got[name]-want) > 0.05 {
				return errors.Join(err, fmt.Errorf("%s should have %v, in %v", name, want, got))
			}
		}
		return err
	}))

	metrics, err := http.Get("http://" + first + "/metrics")
	check(t, err)
	defer metrics.Body.Close()
	promtool(t, metrics.Body, "check", "metrics")
}

// sharesByPackage adds up the recorded shares by their functions' package, since which function is
// the hottest depends on the CPU and on the version of Go.
func sharesByPackage(server string) (map[string]float64, error) {
	response, err := http.Get("http://" + server + "/api/v1/query?query=target_function:phased_phase_share:ratio_rate5m")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Data struct {
			Result []struct {
				Metric struct{ Function string }
				Value  [2]json.Number // the time, and the share
			}
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, err
	}
	shares := map[string]float64{}
	for _, series := range answer.Data.Result {
		share, err := series.Value[1].Float64()
		if err != nil {
			return nil, err
		}
		name, _, _ := strings.Cut(series.Metric.Function, ".")
		shares[name] += share
	}
	return shares, nil
}
