package diff

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"phased/internal/analysis/digest"
	"phased/internal/symbols/kernel"
	"phased/word"
	"phased/word/profile"
)

// names numbers the functions of two profiles, so that a function has one number in both.
type names struct {
	digests [2]*digest.Digest
	// The comparison can use only what both profiles have.
	hasStacks, hasKernel, hasWaits bool

	builds, objects [2]map[string]bool
	ambiguous       map[string]bool // names that several objects of one profile have
	numbers         map[name]int
	cache           map[*word.Method]int
	functions       []word.Method // by number
	ownership       []int         // by number; -1 in the kernel
	seen            [][2]bool     // by number: whether each side ran it
}

type name struct{ function, object string }

var (
	// buildSuffix matches what a name gets from one build: the suffixes of GCC's and LLVM's clones, Rust's
	// hashes, and the offset that tells overloads apart.
	buildSuffix = regexp.MustCompile(`(\.(cold|part|isra|constprop|lto_priv|llvm|__uniq)(\.\d+)?)+$|::h[0-9a-f]{16}$| \[0x[0-9a-f]+\]$`)
	version     = regexp.MustCompile(`(-[\d.]+)?\.so[.\d]*$`)
)

func newNames(a, b *digest.Digest) *names {
	n := &names{
		digests: [2]*digest.Digest{a, b}, hasStacks: a.HasStacks && b.HasStacks, hasKernel: seesKernel(a) && seesKernel(b),
		hasWaits: hasLooks(a) && hasLooks(b), ambiguous: map[string]bool{}, numbers: map[name]int{}, cache: map[*word.Method]int{},
	}
	for side, d := range n.digests {
		n.builds[side], n.objects[side] = map[string]bool{}, map[string]bool{}
		objectOf := map[string]string{}
		for _, m := range slices.Concat(d.Frames, d.Functions) {
			n.builds[side][m.BuildID], n.objects[side][m.Object] = m.BuildID != "", true
			if other, known := objectOf[m.Function]; known && other != m.Object {
				n.ambiguous[m.Function] = true
			}
			objectOf[m.Function] = m.Object
		}
	}
	return n
}

func seesKernel(d *digest.Digest) bool {
	return d.Timeline.Attach.Transport == "bpf" || slices.ContainsFunc(d.Frames, inKernel)
}

func hasLooks(d *digest.Digest) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(d.Tallies)), func(t *digest.Tally) bool { return t.Looks.Count > 0 })
}

func inKernel(m word.Method) bool { return m.Object == kernel.Object }

// number goes by a function's name alone where it can, since files are renamed and functions move between them.
func (n *names) number(m word.Method) int {
	var key name
	switch {
	case !m.IsNameless():
		if n.ambiguous[m.Function] && (inKernel(m) || n.objects[0][m.Object] && n.objects[1][m.Object]) {
			key.object = m.Object
		}
		m.Function = cmp.Or(buildSuffix.ReplaceAllString(m.Function, ""), m.Function)
		key.function = m.Function
	case n.builds[0][m.BuildID] && n.builds[1][m.BuildID]:
		key = name{strings.TrimPrefix(m.Function, m.Object), m.BuildID}
	default: // An offset means nothing in another build.
		m.Function, key.object = m.Object, version.ReplaceAllString(m.Object, "")
	}
	number, known := n.numbers[key]
	if !known {
		number, n.numbers[key] = len(n.functions), len(n.functions)
		n.functions, n.seen = append(n.functions, m), append(n.seen, [2]bool{})
		if n.ownership = append(n.ownership, profile.Ownership(m)); inKernel(m) {
			n.ownership[number] = -1
		}
	}
	return number
}

// cached returns the number of one of a digest's functions.
func (n *names) cached(m *word.Method) int {
	number, known := n.cache[m]
	if !known {
		number = n.number(*m)
		n.cache[m] = number
	}
	return number
}

func (n *names) isShared(function int) bool { return n.seen[function] == [2]bool{true, true} }

// likeliest returns the first of the functions that the program's author is likeliest to know.
func (n *names) likeliest(functions []int) int {
	best := slices.MaxFunc(functions, func(a, b int) int { return n.ownership[a] - n.ownership[b] })
	return functions[slices.IndexFunc(functions, func(f int) bool { return n.functions[f].Function == n.functions[best].Function })]
}

// own returns a stack's innermost function of the program's own. In a stripped program, that has no name.
func (n *names) own(s stack) int {
	best := n.likeliest(s.frames)
	if strings.Contains(n.functions[best].Object, ".so") {
		for _, f := range s.frames {
			if m := n.functions[f]; m.IsNameless() && !strings.Contains(m.Object, ".so") && !strings.HasPrefix(m.Object, "[") {
				return f
			}
		}
	}
	return best
}

func (n *names) ownTimes(p *part) map[int]float64 {
	times := map[int]float64{}
	for _, s := range p.stacks {
		times[n.own(s)] += s.time
	}
	return times
}

// entryPoints are the functions that unrelated programs have in common.
var entryPoints = []string{"main", "main.main", "<module>", "<anonymous>"}

// related reports whether one run spends half its time in or under functions of its own that the other runs too.
func (n *names) related(whole pair) bool {
	const fewestSamples = 20 // fewer are a program's start-up, or chance
	if min(whole[0].samples, whole[1].samples) < fewestSamples {
		return true
	}
	for side, p := range whole {
		other, known := n.ownTimes(whole[1-side]), 0.0
		for _, s := range p.stacks {
			own := n.own(s)
			shared := slices.DeleteFunc(slices.Clone(s.frames), func(f int) bool {
				m := n.functions[f]
				return !n.isShared(f) || m.Object != n.functions[own].Object && m.Origin != word.Script || slices.Contains(entryPoints, m.Function)
			})
			if other[own] > 0 || n.likeliest(append(shared, own)) != own {
				known += s.time
			}
		}
		if known >= p.cpu/2 {
			return true
		}
	}
	return false
}

// describe names a run's program and its hottest function.
func (n *names) describe(side int, whole *part) string {
	hottest := digest.Largest(n.ownTimes(whole), 1)[0]
	return fmt.Sprintf("%s (chiefly %s)", n.digests[side].Timeline.Attach.Target, n.functions[hottest].Function)
}

// notes says what the profiles lack.
func (n *names) notes(whole pair, files [2]string) []string {
	notes := []string{}
	lack := func(has func(*digest.Digest) bool, what, effect string) {
		switch a, b := has(n.digests[0]), has(n.digests[1]); {
		case !a && !b:
			notes = append(notes, fmt.Sprintf("Neither profile has %s, so %s.", what, effect))
		case !a:
			notes = append(notes, fmt.Sprintf("%s has no %s, so %s.", files[0], what, effect))
		case !b:
			notes = append(notes, fmt.Sprintf("%s has no %s, so %s.", files[1], what, effect))
		}
	}
	if whole[0].samples > 0 && whole[1].samples > 0 {
		lack(func(d *digest.Digest) bool { return d.HasStacks }, "stacks", "only the innermost functions are compared")
	}
	lack(hasLooks, "waits", "time off the CPU is not explained")
	for side, p := range whole {
		nameless := 0.0
		for f, time := range n.ownTimes(p) {
			if m := n.functions[f]; m.Function == m.Object && !inKernel(m) {
				nameless += time
			}
		}
		if nameless > p.cpu/2 {
			return append(notes, fmt.Sprintf("Most code in %s has no names, so its steps cannot be told apart across builds: keep the symbols.", files[side]))
		}
	}
	return notes
}
