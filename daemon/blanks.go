package daemon

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"phased/internal/output/rules"
	"phased/internal/session"
)

// checkTyped finds blank and zero values, which a [Config] cannot tell from a key that was left out.
// Those that would widen a match are errors, and the rest are warnings.
func checkTyped(top map[string]any) (wrong, warnings faults) {
	eachValue(top, "", func(at string, value any) {
		key := indexes.ReplaceAllString(at, "")
		text, isText := value.(string)
		narrows := key == "rules.target" || slices.ContainsFunc([]string{"targets.match", "rules.when"}, func(parent string) bool {
			name, inside := strings.CutPrefix(key, parent+".")
			return inside && slices.Contains(knownKeys[parent], name)
		})
		switch {
		case narrows && (value == nil || isText && strings.TrimSpace(text) == ""):
			wrong.add(at, errors.New("it has no value: give it one, or remove the key to match any"))
		case value == nil && key != "targets" && key != "rules":
			warnings.add(at, errors.New("it has no value, so its default applies: give it one, or remove the key"))
		case key == "targets.overhead":
			warnings.add(at, session.SuspectPercent(text))
		case !isZero(text):
		case key == "targets.match.pid":
			wrong.add(at, errors.New("a pid is positive"))
		case key == "rules.when.phase":
			wrong.add(at, errors.New("ids start at 1: for no phase, give idle: true"))
		case key == "targets.min_phase":
			wrong.add(at, errors.New("the shortest phase must be from 50ms to 1h, not 0s"))
		case key == "targets.rate":
			warnings.add(at, session.ErrZeroRate)
		case key == "rules.timeout":
			warnings.add(at, fmt.Errorf("0 does not lift the limit, but leaves it at %v: give a longer time, or remove the key", rules.DefaultTimeout))
		}
	})
	return wrong, warnings
}

func isZero(text string) bool {
	number, notNumber := strconv.ParseFloat(text, 64)
	length, notTime := parseDuration(text)
	return notNumber == nil && number == 0 || notTime == nil && length == 0
}

func parseDuration(text string) (time.Duration, error) {
	return time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
}

// eachValue calls f with each scalar value below a key.
func eachValue(value any, key string, f func(key string, value any)) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			eachValue(value[name], strings.TrimPrefix(key+"."+name, "."), f)
		}
	case []any:
		for i, item := range value {
			eachValue(item, fmt.Sprintf("%s[%d]", key, i), f)
		}
	default:
		f(key, value)
	}
}
