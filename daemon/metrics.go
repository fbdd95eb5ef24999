package daemon

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"phased/internal/session"
)

// A metric is a family of series.
type metric struct {
	*prometheus.Desc
	kind prometheus.ValueType
}

func describe(kind prometheus.ValueType, name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("phased_"+name, help, labels, nil), kind}
}

func (m metric) is(value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(m.Desc, m.kind, value, labels...)
}

// An exporter reads the daemon's figures at each scrape.
type exporter struct {
	*daemon
	seconds, changes, samples, lost, phase, instances, steady, overhead, failure, commands metric
}

func (d *daemon) serveMetrics() error {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	registry := prometheus.NewRegistry()
	registry.MustRegister(exporter{
		daemon:    d,
		seconds:   describe(counter, "phase_seconds_total", "Time spent in phases, by their hottest function.", "target", "function"),
		changes:   describe(counter, "phase_changes_total", "Phases begun.", "target"),
		samples:   describe(counter, "samples_total", "Samples taken in user space.", "target"),
		lost:      describe(counter, "lost_samples_total", "Samples lost to a full ring or to throttling.", "target"),
		phase:     describe(gauge, "phase", "The id of the oldest instance's present phase; 0 for none.", "target"),
		instances: describe(gauge, "instances", "The process trees or cgroups being sampled.", "target"),
		steady:    describe(gauge, "steady", "1 if the target has instances, and all of them are past their warm-up.", "target"),
		overhead:  describe(gauge, "overhead_cores", "What sampling has cost of late.", "target"),
		failure:   describe(gauge, "target_error", "1 while a target cannot start, or a process of it cannot be sampled.", "target", "reason"),
		commands:  describe(counter, "rule_commands_total", "Commands run by rules.", "result"),
	})
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if d.monitor.Ask(func() {}) {
			fmt.Fprintln(w, "ok")
		} else {
			http.Error(w, session.ErrStuck.Error(), http.StatusServiceUnavailable)
		}
	})
	listener, err := net.Listen("tcp", d.config.Metrics)
	if err != nil {
		return err
	}
	d.metrics = http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute}
	go func() { _ = d.metrics.Serve(listener) }() // Serve returns when the server is closed
	return nil
}

// Describe says nothing, since the series come and go with the targets.
func (exporter) Describe(chan<- *prometheus.Desc) {}

func (e exporter) Collect(out chan<- prometheus.Metric) {
	commands := e.monitor.Rules.Counts()
	all := []prometheus.Metric{e.commands.is(float64(commands.Succeeded), "succeeded"), e.commands.is(float64(commands.Failed), "failed")}
	if !e.monitor.Ask(func() {
		for _, t := range e.monitor.Targets {
			all = append(all, e.ofTarget(t)...)
		}
	}) {
		all = append(all, prometheus.NewInvalidMetric(e.phase.Desc, session.ErrStuck))
	}
	for _, m := range all {
		out <- m
	}
}

func (e exporter) ofTarget(t *session.Target) []prometheus.Metric {
	name, status := t.Sampling.Name, t.Status()
	totals := e.totals.catchUp(name, e.monitor.Present)
	samples, percent, steady := totals.endedSamples, 0.0, 1.0
	for _, instance := range status {
		samples, percent = samples+instance.Samples, percent+instance.Overhead
		if !instance.Steady {
			steady = 0
		}
	}
	all := []prometheus.Metric{
		e.changes.is(float64(totals.changes), name), e.samples.is(float64(samples), name), e.lost.is(float64(totals.lost), name),
		e.phase.is(float64(status[0].Phase), name), e.instances.is(float64(t.Instances()), name), e.overhead.is(percent/100, name),
		e.steady.is(steady, name),
	}
	if reason := status[0].Error; reason != "" {
		all = append(all, e.failure.is(1, name, strings.ToValidUTF8(reason, "?")))
	}
	for function, seconds := range totals.seconds {
		all = append(all, e.seconds.is(seconds, name, function))
	}
	return all
}
