package export

import (
	"encoding/json"
	"errors"
	"io"

	"phased/internal/analysis/digest"
)

var errNoDirections = errors.New("it has no branches with directions, as with the site source: record as root, for look-ahead")

// Branches writes a line of JSON for each conditional branch and table jump.
func Branches(w io.Writer, d *digest.Digest, phases []int) error {
	branches, lines := d.Branches(phases...), json.NewEncoder(w)
	if len(branches) == 0 {
		return errNoDirections
	}
	for _, b := range branches {
		function := &d.Functions[b.At.Function()]
		if err := lines.Encode(struct {
			Object   string `json:"object"`
			Function string `json:"function"`
			Offset   int    `json:"offset"`
			Taken    int64  `json:"taken"`
			NotTaken int64  `json:"not_taken"`
		}{function.Object, function.Function, b.At.Offset(), b.Taken, b.NotTaken}); err != nil {
			return err
		}
	}
	return nil
}
