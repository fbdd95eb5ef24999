package discover

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"phased/internal/proc"
)

// isNamed reports whether pattern matches a process's whole name, not just the part that the kernel keeps.
func (p *Process) isNamed(pattern string) bool {
	if !p.mayBeCutFrom(pattern) {
		return matches(pattern, p.name())
	}
	whole, _ := p.wholeName()
	return matches(pattern, whole)
}

// mayBeCutFrom reports whether the rest of a process's name could matter to a pattern.
func (p *Process) mayBeCutFrom(pattern string) bool {
	literal := pattern[:strings.IndexAny(pattern+"*", globCharacters)]
	return len(p.name()) == proc.NameLength && strings.HasPrefix(p.name(), literal[:min(len(literal), proc.NameLength)])
}

// wholeName looks in a process's arguments and program for the name that the kernel truncated. If there is
// none, as after a rename, it returns the kernel's name. During an exec, until the arguments are set, it returns "".
func (p *Process) wholeName() (name string, found bool) {
	args, program := p.args(), path.Base(p.exe())
	if len(args) == 0 {
		return "", false
	}
	// The first argument has the name of the link that was run. A script follows its interpreter and at most one option.
	candidates := slices.Concat(args[:1], []string{program}, args[1:min(len(args), 3)])
	for _, candidate := range candidates {
		for _, name := range []string{path.Base(candidate), candidate} {
			if !strings.HasPrefix(name, p.name()) {
				continue
			}
			// A server may have written its state after its program's name.
			if len(program) >= proc.NameLength && (strings.HasPrefix(name, program+" ") || strings.HasPrefix(name, program+":")) {
				name = program
			}
			return name, true
		}
	}
	return p.name(), false
}

// nearMissByName returns an error if a process differs from pattern only in the part that the kernel has cut off.
func (p *Process) nearMissByName(pattern string) error {
	if !p.mayBeCutFrom(pattern) || !proc.MatchName(pattern, p.name()) {
		return nil
	}
	switch whole, found := p.wholeName(); {
	case found && matches(pattern, p.name()):
		return fmt.Errorf("pid %d is named %q, of which ps shows only %q: give the whole name if you mean it", p.PID, whole, p.name())
	case !found && whole != "":
		return fmt.Errorf("pid %d may be meant, but only the first %d bytes of its name are known: match the name %q, or its exe or unit", p.PID, proc.NameLength, whole)
	}
	return nil
}

var arguments limitedCache[int, []string]

// readArguments returns a process's first arguments. They are in the process's memory, so the read can block.
func (p *Process) readArguments() []string {
	const most = 16 << 10
	name := p.memoryEntry("cmdline")
	return arguments.get(p.PID, func() []string {
		file, err := os.Open(name)
		if err != nil {
			return nil
		}
		defer file.Close()
		if text, _ := io.ReadAll(io.LimitReader(file, most)); len(text) > 0 {
			return strings.SplitN(string(text), "\x00", 4)
		}
		return nil
	})
}
