// Package export writes a profile in the formats of other tools.
package export

import (
	"cmp"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"phased/internal/analysis/digest"
	"phased/word"
)

// Pprof writes the samples of some phases, each labelled with its phase. Phase 0 is the time between them.
func Pprof(w io.Writer, d *digest.Digest, phases []int) error {
	out := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
		TimeNanos:  d.Timeline.Attach.Time.UnixNano(), DurationNanos: int64(d.Timeline.Length),
	}
	mappings, functions, locations := map[string]*profile.Mapping{}, map[int]*profile.Function{}, map[digest.Place]*profile.Location{}
	names := pprofNames(d.Functions)
	locate := func(place digest.Place) *profile.Location {
		method := d.Functions[place.Function()]
		mapping := intern(mappings, &out.Mapping, method.Object+method.Path+method.BuildID, func(id uint64) *profile.Mapping {
			return &profile.Mapping{ID: id, Limit: math.MaxInt64, File: cmp.Or(method.Path, method.Object), BuildID: method.BuildID, HasFunctions: true}
		})
		function := intern(functions, &out.Function, place.Function(), func(id uint64) *profile.Function {
			return &profile.Function{ID: id, Name: names[place.Function()]}
		})
		return intern(locations, &out.Location, place, func(id uint64) *profile.Location {
			return &profile.Location{ID: id, Mapping: mapping, Address: method.Start + uint64(place.Offset()), Line: []profile.Line{{Function: function}}}
		})
	}
	for _, id := range phases {
		var labels map[string][]string
		if p := d.Timeline.Phases[id]; p != nil {
			labels = map[string][]string{"phase": {strconv.Itoa(id)}, "label": {strings.ToValidUTF8(p.Label, "?")}}
		}
		samples := d.Tally(id).Samples
		for _, place := range slices.Sorted(maps.Keys(samples)) {
			weight := samples[place]
			out.Sample = append(out.Sample, &profile.Sample{Location: []*profile.Location{locate(place)}, Value: []int64{weight.Count, int64(weight.Time)}, Label: labels})
		}
	}
	return out.Write(w)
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
