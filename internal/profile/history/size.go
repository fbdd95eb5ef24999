package history

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Size is the most bytes that a history may take. Zero turns it off.
type Size int64

const leastSize = 100_000

// ParseSize parses a size with its unit, or "off".
func ParseSize(text string) (Size, error) {
	text = strings.TrimSpace(text)
	if slices.Contains([]string{"", "off", "no", "false", "none"}, strings.ToLower(text)) {
		return 0, nil
	}
	size, err := humanize.ParseBytes(text)
	switch {
	case err != nil || size > math.MaxInt64 || strings.Contains(text, ","): // it would read 1,5GB as 15GB
		return 0, fmt.Errorf("%q is not a size: give one such as 500MB or 1.5GiB, or off", text)
	case size > 0 && size < leastSize:
		return 0, fmt.Errorf("%q is only %d bytes: give at least 100kB, with its unit, such as 500MB", text, size)
	}
	return Size(size), nil
}
