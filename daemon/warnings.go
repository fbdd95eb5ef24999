package daemon

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"phased/collector"
	"phased/internal/output/rules"
	"phased/internal/proc/discover"
	"phased/internal/session"
)

var (
	switchWord   = regexp.MustCompile(`(?i)^(none|null|off|on|no|yes|false|true|stdout|stderr)$`)
	unexpanded   = regexp.MustCompile(`^~|\$[{A-Z]`)
	regexpSyntax = regexp.MustCompile(`^\^|^\.\*|\.\*\$$|\w\|\w|\[\w-\w\]|\\[.dw]`)
)

// suspect finds settings that are valid but are probably mistakes.
func (c *Config) suspect() (fs faults) {
	for _, file := range [][2]string{{"socket", c.Socket}, {"state_dir", c.StateDir}, {"log", c.Log}} {
		key, name := file[0], file[1]
		fs.addIf(switchWord.MatchString(name), key, `%q is read as the name of a file: give a path, or "" for none`, name)
		fs.addIf(unexpanded.MatchString(name), key, "no shell expands %q: give the whole path", name)
	}
	fs.addIf(c.Socket == "" && c.SocketGroup != "", "socket_group", "there is no socket for it to use: give one, or remove the key")
	first := map[discover.Selector]string{}
	for i, t := range c.Targets {
		at, selector := fmt.Sprintf("targets[%d]", i), t.Match.Normalised()
		fs.suspectMatch(at+".match", t.Match)
		fs.addIf(t.Overhead > c.Overhead, at+".overhead", "all targets together are held to %v: raise the overhead at the top level too", c.Overhead)
		if earlier, taken := first[selector]; taken {
			fs.add(at+".match", fmt.Errorf("a process belongs to one target only, and %q takes all of these: remove one of the two", earlier))
		} else {
			first[selector] = t.Name
		}
	}
	for i, r := range c.Rules {
		fs.suspectRule(fmt.Sprintf("rules[%d]", i), r, c)
	}
	return fs
}

func (fs *faults) suspectMatch(at string, m Match) {
	m.Suspect(func(key string, err error) { fs.add(at+"."+key, err) })
	fs.add(at+".thread", session.SuspectThread(m.Thread))
	if m.PID != 0 {
		pid, _, err := collector.Identify(m.PID)
		fs.add(at+".pid", err)
		fs.addIf(err == nil && pid != m.PID, at+".pid", "%d is a thread: give its process, %d", m.PID, pid)
	}
}

func (fs *faults) suspectRule(at string, r rules.Rule, c *Config) {
	fs.addIf(len(c.Targets) == 0, at, "there are no targets, so it never applies: add one")
	fs.addIf(r.When.Phase != 0 && r.Target == "" && len(c.Targets) > 1, at+".when.phase", "each target numbers its own phases: give the rule a target")
	fs.addIf(r.When.Phase != 0 && c.StateDir == "", at+".when.phase", "with no state_dir, an id means another phase after a restart: give a function or label")
	for _, glob := range [][2]string{{"function", r.When.Function}, {"label", r.When.Label}} {
		fs.addIf(regexpSyntax.MatchString(glob[1]), at+".when."+glob[0], "%q looks like a regular expression, and only * and ? are special here", glob[1])
		fs.addIf(strings.TrimSpace(glob[1]) != glob[1], at+".when."+glob[0], "no function's name begins or ends with a space: remove it")
	}
	fs.suspectCommand(at+".run", r.Run)
	fs.suspectCommand(at+".undo", r.Undo)
}

// suspectVariables warns of environment variables that look meant for the daemon but have no effect. It
// ignores those that resemble no key, since Kubernetes and scripts use the same prefix.
func suspectVariables() (warnings []error) {
	known := append(slices.Sorted(maps.Keys(Defaults)), "config")
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		variable, value, _ := strings.Cut(entry, "=")
		key, ours := strings.CutPrefix(strings.ToLower(variable), "phased_")
		like := slices.IndexFunc(known, func(other string) bool { return resembles(key, other) })
		switch {
		case !ours:
		case slices.Contains(known, key) && variable == strings.ToUpper(variable):
			if value == "" {
				warnings = append(warnings, fmt.Errorf("%s is empty, and so is ignored: give it a value, or unset it", variable))
			}
		case like >= 0:
			warnings = append(warnings, fmt.Errorf("%s is not a variable of phased: did you mean PHASED_%s?", variable, strings.ToUpper(known[like])))
		case slices.Contains([]string{"targets", "rules", "min_phase", "rate"}, key):
			warnings = append(warnings, fmt.Errorf("%s is not a variable of phased: set %s in the file", variable, key))
		}
	}
	return warnings
}

// resembles reports whether a name is a key with a word more or less, or with at most two letters
// added or dropped, in any order.
func resembles(name, key string) bool {
	differing := 0
	for letter := 'a'; letter <= 'z'; letter++ {
		surplus := strings.Count(name, string(letter)) - strings.Count(key, string(letter))
		differing += max(surplus, -surplus)
	}
	return differing <= 2 || strings.HasPrefix(name, key+"_") || strings.HasPrefix(key, name+"_")
}
