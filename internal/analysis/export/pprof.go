// Package export writes a profile in the formats of other tools.
package export

import (
	"cmp"
	"io"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"phased/internal/analysis/digest"
	"phased/word"
)

// Pprof writes the stacks of some phases, each labelled with its phase and its thread. Phase 0 is the time between them.
func Pprof(w io.Writer, d *digest.Digest, phases []int) error {
	methods := slices.Concat(d.Frames, d.Functions)
	b := pprofBuilder{
		Digest: d, methods: methods, names: pprofNames(methods),
		mappings: map[string]*profile.Mapping{}, functions: map[int]*profile.Function{}, locations: map[pprofPlace]*profile.Location{},
	}
	b.out.SampleType = []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}}
	if d.ShowsWaits {
		b.out.SampleType[1].Type = "wait"
	}
	b.out.TimeNanos, b.out.DurationNanos = d.Timeline.Attach.Time.UnixNano(), int64(d.Timeline.Length)
	for _, id := range phases {
		stacks := d.Tally(id).Stacks
		for _, stack := range slices.SortedFunc(maps.Keys(stacks), compareStacks) {
			value := []int64{stacks[stack].Count, int64(stacks[stack].Time)}
			b.out.Sample = append(b.out.Sample, &profile.Sample{Location: b.locateAll(stack), Value: value, Label: pprofLabels(d.Timeline.Phases[id], stack)})
		}
	}
	// pprof takes the first mapping for the program.
	if i := slices.IndexFunc(b.out.Mapping, func(m *profile.Mapping) bool { return path.IsAbs(m.File) && !isLibrary(m.File) }); i > 0 {
		b.out.Mapping[0], b.out.Mapping[i] = b.out.Mapping[i], b.out.Mapping[0]
	}
	return b.out.Write(w)
}

func isLibrary(file string) bool { return strings.Contains(path.Base(file), ".so") }

func compareStacks(a, b digest.Stack) int {
	return cmp.Or(cmp.Compare(a.Chain, b.Chain), cmp.Compare(a.At, b.At), cmp.Compare(a.End, b.End), cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Thread.Name, b.Thread.Name), cmp.Compare(a.Thread.Process, b.Thread.Process))
}

func pprofLabels(phase *digest.Phase, stack digest.Stack) map[string][]string {
	labels := map[string][]string{}
	set := func(key, value string) {
		if value != "" {
			labels[key] = []string{strings.ToValidUTF8(value, "?")}
		}
	}
	if phase != nil {
		set("phase", strconv.Itoa(phase.ID))
		set("label", phase.Label)
	}
	set("kind", string(stack.Kind))
	set("thread", stack.Thread.Name)
	set("process", stack.Thread.Process)
	return labels
}

type pprofBuilder struct {
	*digest.Digest
	out       profile.Profile
	methods   []word.Method // the digest's frames, and then its functions
	names     []string      // of the methods
	mappings  map[string]*profile.Mapping
	functions map[int]*profile.Function
	locations map[pprofPlace]*profile.Location
}

// A pprofPlace is one of the builder's methods, and an address if it is where a sample fell.
type pprofPlace struct {
	method  int
	address uint64
}

func (b *pprofBuilder) locateAll(stack digest.Stack) (locations []*profile.Location) {
	for i, frame := range b.FramesOf(stack) {
		place := pprofPlace{method: frame}
		if i == 0 && stack.At != digest.Nowhere && b.Frames[frame].Origin == word.Native {
			place.address = b.Functions[stack.At.Function()].Start + uint64(stack.At.Offset())
			if !b.HasStacks { // No function is inlined, so overloads of one name can be told apart.
				place.method = len(b.Frames) + stack.At.Function()
			}
		}
		locations = append(locations, b.locate(place))
	}
	return locations
}

func (b *pprofBuilder) locate(place pprofPlace) *profile.Location {
	return intern(b.locations, &b.out.Location, place, func(id uint64) *profile.Location {
		method := b.methods[place.method]
		function := intern(b.functions, &b.out.Function, place.method, func(id uint64) *profile.Function {
			return &profile.Function{ID: id, Name: b.names[place.method]}
		})
		if method.Origin != word.Native {
			function.Filename, function.StartLine = strings.ToValidUTF8(cmp.Or(method.Path, method.Object), "?"), int64(method.Start)
			return &profile.Location{ID: id, Line: []profile.Line{{Function: function, Line: function.StartLine}}}
		}
		mapping := intern(b.mappings, &b.out.Mapping, method.Object+method.Path+method.BuildID, func(id uint64) *profile.Mapping {
			return &profile.Mapping{ID: id, Limit: math.MaxInt64, File: cmp.Or(method.Path, method.Object), BuildID: method.BuildID, HasFunctions: true}
		})
		return &profile.Location{ID: id, Mapping: mapping, Address: place.address, Line: []profile.Line{{Function: function}}}
	})
}

// pprofNames returns a name for each function. pprof merges the functions of one name, whatever their
// files, so a name that occurs in several files is followed by its file's path.
func pprofNames(functions []word.Method) []string {
	names := make([]string, len(functions))
	paths := map[string]map[string]bool{} // by name
	for _, f := range functions {
		if paths[f.Function] == nil {
			paths[f.Function] = map[string]bool{}
		}
		paths[f.Function][f.Path] = true
	}
	for i, f := range functions {
		if len(paths[f.Function]) > 1 {
			f.Function += " [" + cmp.Or(f.Path, f.Object) + "]"
		}
		names[i] = strings.ToValidUTF8(f.Function, "?")
	}
	return names
}

// intern returns the item for a key. If there is none, it creates one with the table's next id.
func intern[K comparable, V any](known map[K]*V, table *[]*V, key K, create func(id uint64) *V) *V {
	if known[key] == nil {
		known[key] = create(uint64(len(*table) + 1))
		*table = append(*table, known[key])
	}
	return known[key]
}
