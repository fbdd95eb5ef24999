package export

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"

	"phased/internal/analysis/digest"
)

var errNoDirections = errors.New("it has no branches with directions, as with the site source: record as root, for look-ahead")

// Branches writes a line of JSON for each conditional branch and table jump.
func Branches(w io.Writer, d *digest.Digest, tally *digest.Tally) error {
	branches, lines := tally.Branches(), json.NewEncoder(w)
	if len(branches) == 0 {
		return errNoDirections
	}
	for _, place := range slices.Sorted(maps.Keys(branches)) {
		function, outcomes := d.Functions[place.Function()], branches[place]
		if err := lines.Encode(struct {
			Object   string `json:"object"`
			Function string `json:"function"`
			Offset   int    `json:"offset"`
			Taken    int64  `json:"taken"`
			NotTaken int64  `json:"not_taken"`
		}{function.Object, function.Function, place.Offset(), outcomes.Taken, outcomes.NotTaken}); err != nil {
			return err
		}
	}
	return nil
}
