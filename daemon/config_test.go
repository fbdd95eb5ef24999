package daemon

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"phased/internal/output/rules"
	"phased/internal/proc/discover"
)

// read leaves out the warnings, some of which depend on the machine.
func read(text string) (*Config, error) {
	config, err := parse("f", []byte(text), new(pflag.FlagSet))
	if err == nil {
		config.Warnings = nil
	}
	return config, err
}

const sample = `overhead: 2%
targets:
  - &first
    name: cache
    match: {name: redis-server, thread: "io*"}
    min_phase: 1s
  - {<<: *first, name: "007", match: {pid: 0812}}
rules:
  - target: cache
    when: {idle: yes}
    run: [chmod, 0644, 1.10, true, ~]
`

func TestValuesArriveAsTyped(t *testing.T) {
	got, err := read(sample)
	if err != nil {
		t.Fatal(err)
	}
	want := &Config{
		Fixed: Fixed{Socket: DefaultSocket, StateDir: DefaultStateDir, Source: "auto"}, Overhead: 2,
		Targets: []TargetConfig{
			{Name: "cache", Match: Match{discover.Selector{Name: "redis-server"}, "io*"}, MinPhase: time.Second},
			{Name: "007", Match: Match{Selector: discover.Selector{PID: 812}}, MinPhase: time.Second},
		},
		Rules: []rules.Rule{{Target: "cache", When: rules.Condition{Idle: true}, Run: []string{"chmod", "0644", "1.10", "true", "~"}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	for name, variant := range map[string]string{
		"CRLF and BOM": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"blank lines":  "---\n\n" + strings.ReplaceAll(sample, "\n", "  \n\n") + "---\n",
		"capitals":     strings.NewReplacer("min_phase: 1s", "MIN_PHASE: 1 S", "targets", "Targets", "yes", "True").Replace(sample),
	} {
		if got, err := read(variant); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("with %s: got %+v, %v", name, got, err)
		}
	}
}

func TestFaultsAreNamedWithTheirPlace(t *testing.T) {
	const target = "targets:\n- name: a\n  match: {name: a}\n"
	for text, want := range map[string]string{
		"":                                      "it is empty",
		"sokcet: x":                             "f:1: sokcet: there is no such key: use one of dry_run",
		"log: a\nLog: b":                        "line 2: log is given twice",
		"log: a\n---\nlog: b":                   "second document",
		"log:\u00a0a\n# b\nsocket: c":           "plain spaces",
		"- a":                                   "must be keys and values",
		"log:\n\ta: b":                          "line 2",
		"\nsource: magic":                       "f:2: source: choose one of",
		"metrics: 9477":                         "such as 127.0.0.1:9477",
		"overhead: 0":                           "f:1: overhead: give a percentage",
		"targets: {name: a}":                    "give a list",
		"targets: [{match: {name: a}}]":         "targets[0]: it has no name",
		"targets: [{name: a}]":                  "targets[0].match: it says nothing",
		"targets: [{name: a, match: a}]":        "give keys and values",
		"a: &a [*a]":                            "too large or too deep",
		target + "  min_phase: 1":               `f:4: targets[0].min_phase: "1" is not a time with its unit`,
		target + "  min_phase: 1ms":             "from 50ms to 1h",
		target + "- {name: a, match: {pid: 1}}": "f:4: targets[1].name: another target",
		target + "rules:\n- {target: b, when: {phase: 1}, run: [a]}":  `f:5: rules[0].target: no target is named "b"`,
		target + "rules:\n- {when: {phase: 1}, run: a b}":             "no shell splits it",
		target + "rules:\n- {run: [a]}":                               "it has no condition",
		target + "rules:\n- {when: {idle: true, phase: 1}, run: [a]}": "give idle alone",
		target + "rules:\n- {when: {phase: 1}, run: [a], hold: -1s}":  "rules[0].hold",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestFlagsOverrideVariablesOverrideTheFile(t *testing.T) {
	t.Setenv("PHASED_LOG", "variable")
	t.Setenv("PHASED_STATE_DIR", "variable")
	flags := new(pflag.FlagSet)
	flags.String("state-dir", "", "")
	if err := flags.Set("state-dir", "flag"); err != nil {
		t.Fatal(err)
	}
	got, err := parse("f", []byte("{socket: file, log: file, state_dir: file}"), flags)
	if err != nil || got.Socket != "file" || got.Log != "variable" || got.StateDir != "flag" {
		t.Errorf("got %+v, %v", got, err)
	}
	t.Setenv("PHASED_OVERHEAD", "lots")
	if _, err := read("log: a"); err == nil || !strings.HasPrefix(err.Error(), "PHASED_OVERHEAD: ") {
		t.Errorf("got %v", err)
	}
}

func TestExampleIsValidWithAndWithoutItsComments(t *testing.T) {
	text, err := os.ReadFile("../configs/phased.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := read(string(text)); err != nil {
		t.Error(err)
	}
	config, err := read(regexp.MustCompile(`(?m)^#(\w|  )`).ReplaceAllString(string(text), "$1"))
	if err != nil || len(config.Targets) != 2 || len(config.Rules) != 1 {
		t.Errorf("got %+v, %v", config, err)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		config, err := read(text)
		if err != nil {
			return
		}
		for _, target := range config.Targets {
			if err := target.spec().Settings.Validate(); err != nil {
				t.Errorf("a target passed with %v", err)
			}
		}
	})
}
