package export

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"phased/internal/analysis/digest"
	"phased/internal/analysis/executable"
	"phased/word"
)

// A boltRecord is a taken branch (B) or straight code between two transfers (F).
type boltRecord struct {
	kind     byte
	from, to uint64
}

// Bolt writes the pre-aggregated profile that perf2bolt reads with -pa, for one object: the one whose
// name or path is given, or else the program.
func Bolt(w io.Writer, d *digest.Digest, phases []int, files *executable.Files, object string, warn func(error)) error {
	chosen, err := chooseObject(d, phases, object, warn)
	if err != nil {
		return err
	}
	file := files.Of(chosen)
	if file == nil {
		return fmt.Errorf("%s is missing or is another build, and BOLT needs its addresses: give its root with --sysroot", chosen.Path)
	}
	address := func(p digest.Place) uint64 { // 0 outside the object, as perf2bolt expects
		if p == digest.Nowhere || d.Functions[p.Function()].Path != chosen.Path {
			return 0
		}
		return file.Address(d.Functions[p.Function()].Start + uint64(p.Offset()))
	}
	counts := map[boltRecord]int64{}
	for move := range d.MovesOf(phases...) {
		// A path's last move is left out, since it could be counted only when taken, which would skew the counts.
		if move.Next == digest.Nowhere || move.Kind == word.Trap {
			continue
		}
		start := move.From
		if move.Taken {
			start = move.To
			counts[boltRecord{'B', address(move.From), address(move.To)}] += move.Count
		}
		if start.Function() == move.Next.Function() && start < move.Next {
			counts[boltRecord{'F', address(start), address(move.Next)}] += move.Count
		}
	}
	for _, r := range slices.SortedFunc(maps.Keys(counts), func(a, b boltRecord) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to))
	}) {
		switch {
		case r.from == 0 && r.to == 0:
		case r.kind == 'B': // nothing is known of mispredictions
			fmt.Fprintf(w, "B %x %x %d 0\n", r.from, r.to, counts[r])
		default:
			fmt.Fprintf(w, "F %x %x %d\n", r.from, r.to, counts[r])
		}
	}
	return nil
}

func chooseObject(d *digest.Digest, phases []int, wanted string, warn func(error)) (word.Method, error) {
	moves, functions := map[string]int64{}, map[string]word.Method{}
	for move := range d.MovesOf(phases...) {
		if f := d.Functions[move.From.Function()]; f.Path != "" {
			moves[f.Path], functions[f.Path] = moves[f.Path]+move.Count, f
		}
	}
	paths := digest.Largest(moves, len(moves))
	if len(paths) == 0 {
		return word.Method{}, errNoDirections
	}
	i := slices.IndexFunc(paths, func(path string) bool {
		return path == wanted || functions[path].Object == wanted || wanted == "" && !isLibrary(functions[path].Object)
	})
	if wanted == "" {
		i = max(i, 0)
		warn(fmt.Errorf("this profile is for %s: choose another with --object", paths[i]))
	}
	if i < 0 {
		return word.Method{}, fmt.Errorf("it has no branches in %s: give --object one of %q", wanted, paths[:min(len(paths), 10)])
	}
	return functions[paths[i]], nil
}
