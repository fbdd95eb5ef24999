package cut

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Bound is one end of a range: a date, or a time after the start of the profile. The zero value is no bound.
type Bound struct {
	text  string
	date  time.Time
	after time.Duration
}

// At returns the bound at a date.
func At(date time.Time) Bound { return Bound{text: format(date), date: date} }

func (b Bound) String() string { return b.text }

// Type names the value in help.
func (Bound) Type() string { return "time" }

// Set parses a time as journalctl does, except that "+" counts from the start of the profile.
func (b *Bound) Set(text string) (err error) {
	*b, err = parseBound(text, time.Now())
	return err
}

// resolve returns the bound's date in a profile that begins at start, or else fallback.
func (b Bound) resolve(start, fallback time.Time) time.Time {
	switch {
	case b.text == "":
		return fallback
	case b.date.IsZero():
		return start.Add(b.after)
	}
	return b.date
}

var errNoTime = errors.New(`give a time such as -10m, "2 hours ago", 14:30, "yesterday 23:00", "2026-03-01 14:30:05", or +30s from the start`)

func parseBound(text string, now time.Time) (Bound, error) {
	b := Bound{text: text}
	var ok bool
	switch text = strings.ToLower(strings.Join(strings.Fields(text), " ")); {
	case text == "now":
		b.date, ok = now, true
	case strings.HasPrefix(text, "+"):
		b.after, ok = parseSpan(text[1:])
	case strings.HasPrefix(text, "-"), strings.HasSuffix(text, " ago"):
		var span time.Duration
		span, ok = parseSpan(strings.TrimSuffix(strings.TrimPrefix(text, "-"), " ago"))
		b.date = now.Add(-span)
	case strings.HasPrefix(text, "@"):
		span, err := time.ParseDuration(text[1:] + "s")
		b.date, ok = time.Unix(0, int64(span)), err == nil
	default:
		b.date, ok = parseDate(text, now)
	}
	if !ok {
		return Bound{}, errNoTime
	}
	b.date = b.date.Round(0)
	return b, nil
}

var (
	spanPart = regexp.MustCompile(`^ ?(\d+(?:\.\d+)?) ?([a-z]*)`)
	units    = map[string]time.Duration{
		"ms": time.Millisecond, "msec": time.Millisecond,
		"": time.Second, "s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
)

// parseSpan parses a length of time such as "1h30m" or "2 days". A bare number is seconds.
func parseSpan(text string) (time.Duration, bool) {
	sum := 0.0
	for rest := text; rest != ""; {
		part := spanPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, false
		}
		unit, known := units[part[2]]
		if !known {
			unit, known = units[strings.TrimSuffix(part[2], "s")]
		}
		number, err := strconv.ParseFloat(part[1], 64)
		if !known || err != nil {
			return 0, false
		}
		sum, rest = sum+number*float64(unit), rest[len(part[0]):]
	}
	return time.Duration(math.Round(sum)), text != "" && sum < math.MaxInt64
}

var datePart = regexp.MustCompile(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]* )?(\d{4}-\d\d-\d\d|yesterday|today|tomorrow)(?:[ t]|$)`)

// parseDate parses a day, a time of day, or both, in local time unless a zone follows.
func parseDate(text string, now time.Time) (time.Time, bool) {
	if local, inUTC := strings.CutSuffix(text, " utc"); inUTC {
		text, now = local, now.UTC()
	}
	day, clock := "today", text
	if part := datePart.FindStringSubmatch(text); part != nil {
		if day, clock = part[1], text[len(part[0]):]; clock == "" {
			clock = "00:00"
		}
	}
	if days, named := map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}[day]; named {
		day = now.AddDate(0, 0, days).Format(time.DateOnly)
	}
	for _, layout := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
			if date, err := time.ParseInLocation(time.DateOnly+" "+layout+zone, day+" "+strings.ToUpper(clock), now.Location()); err == nil {
				return date, !date.IsZero()
			}
		}
	}
	return time.Time{}, false
}

func format(date time.Time) string { return date.Local().Format(time.DateTime) }
