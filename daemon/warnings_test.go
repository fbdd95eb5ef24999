package daemon

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func target(keys string) string { return "targets: [{name: a, " + keys + "}]\n" }
func match(keys string) string  { return target("match: {" + keys + "}") }
func rule(keys string) string   { return match("name: a") + "rules: [{" + keys + "}]\n" }
func run(words string) string   { return rule("when: {function: f}, run: " + words) }

func TestMistakesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		match("name: a, unit: "):                           "match.unit: it has no value",
		match(`name: a, thread: ""`):                       "match.thread: it has no value",
		match("name: a, exe: ~"):                           "match.exe: it has no value",
		match("name: a, pid: 0"):                           "a pid is positive",
		match("unit: /system.slice/a.service"):             "match a path by cgroup",
		match("unit: getty@"):                              "is a template",
		match("exe: /usr/bin/"):                            "is a folder",
		match("name: a, NAME: b"):                          "given twice",
		match("name: !a b"):                                "as a tag",
		match("name: a, min_phase: 1s"):                    "min_phase belongs in targets",
		target("match: {name: a}, match.unit: b"):          "put one key inside another",
		target("match: {name: a}, min_phase: 0s"):          "from 50ms to 1h",
		target("match: {name: a}, <<: b"):                  "<< merges keys",
		rule("target: , when: {idle: true}, run: [true]"):  "target: it has no value",
		rule("when: {function: f, label: }, run: [true]"):  "label: it has no value",
		rule("when: {function: f, phase: 0}, run: [true]"): "ids start at 1",
		rule("when: {idle: false}, run: [true]"):           "it has no condition",
		run("[tuned-adm profile balanced]"):                "as in [tuned-adm, profile, balanced]",
		run("[true], undo: [/bin/echo profile balanced]"):  "undo: \"/bin/echo profile balanced\" is one word",
		run("[echo, #1]"):                                  "a colon or a #",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func warningsOf(t *testing.T, text string) string {
	t.Helper()
	config, err := parse("f", []byte(text), new(pflag.FlagSet))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return fmt.Sprint(errors.Join(config.Warnings...))
}

func TestLikelyMistakesAreWarnedOf(t *testing.T) {
	script := t.TempDir() + "/script"
	if err := os.WriteFile(script, []byte("#!/bin/sh\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const none = "<nil>"
	for text, want := range map[string]string{
		"overhead: 0.01": "f:1: overhead: 0.01 has no %",
		"socket:":        "its default applies",
		"state_dir: off": "the name of a file",
		"log: ~/events":  "no shell expands",
		target("match: {name: a}, overhead: 0.5"):   "write 0.5%, or 50%",
		target("match: {name: a}, overhead: 10%"):   "held to 5%",
		target("match: {name: a}, rate: 0"):         "does not stop sampling",
		match("name: /usr/bin/a"):                   "looks like a path",
		match("name: ^a$"):                          "is read as a glob",
		match("name: a, thread: C2 CompilerThread"): "keeps 15 bytes",
		match("unit: a.timer"):                      "has no processes",
		match("cgroup: a.service"):                  "match by unit",
		match("exe: /usr"):                          "is a folder",
		match("exe: " + script):                     "is a script",
		match("pid: 99999999"):                      "no process has pid",
		run("[no-such-command]"):                    "there is no command",
		run("[true], undo: "):                       "undo: it has no value",
		run("[true], timeout: 0s"):                  "leaves it at 30s",
		run(`[echo, 1, ">", /f]`):                   `no shell reads ">"`,
		run("[echo, $PHASE_PID]"):                   "no shell reads",
		run("[echo, profile balanced]"):             "is one word",
		run("[sh, -c, echo, 1]"):                    "only the one word",
		run("[echo, #ops,\n hello]"):                "is read as a comment",
		run("[echo, a #b\n ]"):                      "is read as a comment",
		rule("when: {function: ^f.*}, run: [true]"): "regular expression",

		"rules: [{when: {idle: true}, run: [true]}]":                                    "there are no targets",
		"targets:\n- name: a\n  match:\n    name: a\n    thread: GC #1":                 "is read as a comment",
		"targets: [{name: a, match: {unit: a}}, {name: b, match: {unit: a.service}}]":   `"a" takes all of these`,
		match("name: a") + "rules:\n- when: {idle: true}\n  run:\n  - echo\n  - #fff\n": "word 2 is empty",

		"socket: \"\"\noverhead: 0.5%\ntargets:\nrules:":           none,
		run(`[sh, -c, "echo $PHASE_ID > /f"]`):                     none,
		run("[echo, \"two words\", # a note\n  '#1']"):             none,
		rule("when: {function: main.*, idle: false}, run: [true]"): none,
	} {
		if got := warningsOf(t, text); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %q", text, got, want)
		}
	}
}

func TestMisspeltVariablesAreWarnedOf(t *testing.T) {
	for variable, want := range map[string]string{
		"PHASED_DRYRUN": "PHASED_DRY_RUN?", "PHASED_SOKCET": "PHASED_SOCKET?", "PHASED_LOG_FILE": "PHASED_LOG?", "phased_metrics": "PHASED_METRICS?",
		"PHASED_STATE": "PHASED_STATE_DIR?", "PHASED_MIN_PHASE": "in the file", "PHASED_SERVICE_HOST": "<nil>", "PHASED_PORT": "<nil>",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "1")
			if got := warningsOf(t, "targets:"); !strings.Contains(got, want) {
				t.Errorf("got %s, want %q", got, want)
			}
		})
	}
}

func TestListOfMerges(t *testing.T) {
	config, err := read("targets:\n- &a {name: a, match: {name: a}, rate: 1}\n- &b {name: b, match: {name: b}, min_phase: 1s}\n- {name: c, <<: [*a, *b]}")
	if err != nil {
		t.Fatal(err)
	}
	if c := config.Targets[2]; c.Name != "c" || c.Match.Name != "a" || c.Rate != 1 || c.MinPhase.Seconds() != 1 {
		t.Errorf("got %+v", c)
	}
}
