package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"phased/client"
	"phased/collector"
	"phased/internal/output/rules"
	"phased/internal/proc"
	"phased/internal/proc/discover"
	"phased/internal/profile/history"
	"phased/internal/session"
	"phased/word/profile"
)

// The default paths.
const (
	DefaultConfig   = "/etc/phased/phased.yaml"
	DefaultSocket   = client.DefaultSocket
	DefaultStateDir = "/var/lib/phased"
)

const maxTargets = 1000

// Config is the daemon's configuration. docs/daemon.md describes each key.
type Config struct {
	Fixed    `mapstructure:",squash"`
	Overhead session.Percent `mapstructure:"overhead"` // for all targets together
	History  history.Size    `mapstructure:"history"`
	Targets  []TargetConfig  `mapstructure:"targets"`
	Rules    []rules.Rule    `mapstructure:"rules"`

	// Warnings describe settings that are allowed but are probably mistakes, each with its line.
	Warnings []error `mapstructure:"-"`
}

// Fixed is the part of the configuration that a reload cannot change.
type Fixed struct {
	Socket      string         `mapstructure:"socket"`
	SocketGroup string         `mapstructure:"socket_group"`
	StateDir    string         `mapstructure:"state_dir"`
	Log         string         `mapstructure:"log"`
	Metrics     string         `mapstructure:"metrics"`
	Source      profile.Source `mapstructure:"source"`
	DryRun      bool           `mapstructure:"dry_run"`
}

// TargetConfig is one entry under "targets".
type TargetConfig struct {
	Name     string          `mapstructure:"name"`
	Match    Match           `mapstructure:"match"`
	MinPhase time.Duration   `mapstructure:"min_phase"`
	Overhead session.Percent `mapstructure:"overhead"`
	Rate     float64         `mapstructure:"rate"`
}

// Match says which processes and threads a target is.
type Match struct {
	discover.Selector `mapstructure:",squash"`
	Thread            string `mapstructure:"thread"`
}

func (t TargetConfig) spec() session.TargetSpec {
	settings := session.Defaults()
	settings.MinPhase, settings.Chosen = cmp.Or(t.MinPhase, settings.MinPhase), t.MinPhase != 0
	return session.TargetSpec{
		Selector: t.Match.Selector, Settings: settings,
		Sampling: collector.Spec{Name: t.Name, Thread: t.Match.Thread, Budget: cmp.Or(t.Overhead, session.DefaultOverhead).Cores(), Rate: t.Rate},
	}
}

// A fault is something wrong at a key, such as "targets[0].min_phase".
type fault struct {
	key string
	err error
}

type faults []fault

func (fs *faults) add(key string, err error) {
	if err != nil {
		*fs = append(*fs, fault{key, err})
	}
}

func (fs *faults) addIf(wrong bool, key, format string, args ...any) {
	if wrong {
		fs.add(key, fmt.Errorf(format, args...))
	}
}

func (c *Config) check() (fs faults) {
	fs.add("source", session.OneOf(&c.Source, profile.Auto, profile.LBR, profile.Lookahead, profile.Site).Set(string(c.Source)))
	if c.Metrics != "" {
		_, port, err := net.SplitHostPort(c.Metrics)
		_, bad := strconv.ParseUint(port, 10, 16)
		fs.addIf(errors.Join(err, bad) != nil, "metrics", "%q is not an address: give one such as 127.0.0.1:9477", c.Metrics)
	}
	fs.addIf(c.History > 0 && c.StateDir == "", "history", "it is kept in state_dir, which is empty: give a state_dir, or remove history")
	if len(c.Targets) > maxTargets {
		return faults{{"targets", fmt.Errorf("there are more than %d: match several with one glob", maxTargets)}}
	}
	var names []string
	for i, t := range c.Targets {
		at := fmt.Sprintf("targets[%d]", i)
		fs.addIf(t.Name == "", at, "it has no name: add one, such as name: cache")
		fs.addIf(len(t.Name) > 64, at+".name", "it is longer than 64 bytes")
		fs.addIf(t.Name != "" && slices.Contains(names, t.Name), at+".name", "another target is named %q", t.Name)
		names = append(names, t.Name)
		key, err := t.Match.Validate()
		fs.add(strings.TrimSuffix(at+".match."+key, "."), err)
		fs.add(at+".match.thread", proc.CheckPattern(t.Match.Thread))
		fs.add(at+".min_phase", t.spec().Settings.Validate())
		fs.add(at+".rate", session.CheckRate(t.Rate))
		fs.addIf(t.Rate != 0 && t.Overhead != 0, at+".rate", "rate fixes the rate and overhead steers it: give one of them")
	}
	for i, r := range c.Rules {
		at := fmt.Sprintf("rules[%d]", i)
		fs.addIf(r.Target != "" && !slices.Contains(names, r.Target), at+".target", "no target is named %q: use one of %q", r.Target, names)
		fs.addIf(r.When == rules.Condition{}, at+".when", `it has no condition: give a function, thread, phase, label, waiting, idle, new or steady; function: "*" is every phase`)
		fs.addIf(r.When.Idle && r.When != rules.Condition{Idle: true, Waiting: r.When.Waiting, Steady: r.When.Steady}, at+".when", "an idle target is in no phase: give idle alone, or with waiting or steady")
		if kind := (*profile.WaitKind)(&c.Rules[i].When.Waiting); *kind != "" {
			fs.add(at+".when.waiting", session.OneOf(kind, profile.WaitKinds...).Set(string(*kind)))
		}
		fs.addIf(r.When.Phase < 0, at+".when.phase", "ids start at 1")
		fs.addIf(len(r.Run) == 0 || r.Run[0] == "", at+".run", "it has no command: give one such as [tuned-adm, profile, balanced]")
		fs.addIf(len(r.Undo) > 0 && r.Undo[0] == "", at+".undo", "its first word is empty")
		fs.checkCommand(at+".run", r.Run)
		fs.checkCommand(at+".undo", r.Undo)
	}
	return fs
}
