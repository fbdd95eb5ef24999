package cut

import (
	"testing"
	"time"
)

var (
	zone    = time.FixedZone("", 2*3600)
	morning = time.Date(2026, time.March, 1, 9, 0, 0, 0, zone)
)

func TestTimes(t *testing.T) {
	start := morning.Add(-time.Hour)
	for text, want := range map[string]string{
		"now": "03-01 09:00:00", "-10m": "03-01 08:50:00", "-1h30m": "03-01 07:30:00", "-1h 30min": "03-01 07:30:00", "-90": "03-01 08:58:30",
		"2 hours ago": "03-01 07:00:00", "-1.5d": "02-27 21:00:00", "-500ms": "03-01 08:59:59.5", "+30s": "03-01 08:00:30", "+0": "03-01 08:00:00",
		"14:30": "03-01 14:30:00", "3:00": "03-01 03:00:00", "03:00:05.25": "03-01 03:00:05.25", "03:00 UTC": "03-01 05:00:00",
		"today": "03-01 00:00:00", " Yesterday  23:00": "02-28 23:00:00", "2026-02-03": "02-03 00:00:00", "Tue 2026-02-03 04:05:06": "02-03 04:05:06",
		"2026-02-03T04:05:06.789Z": "02-03 06:05:06.789", "2026-02-03T04:05:06+01:00": "02-03 05:05:06", "@1772348400": "03-01 09:00:00",
	} {
		b, err := parseBound(text, morning)
		if got := b.resolve(start, time.Time{}).In(zone).Format("01-02 15:04:05.999"); err != nil || got != want {
			t.Errorf("%q is %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "10m", "30", "-", "+", "--5m", "-5 parsecs", "25:00", "2026-02-30", "01/02/2026", "last night", "@", "-9999999999w"} {
		if b, err := parseBound(text, morning); err == nil {
			t.Errorf("%q is taken as %v", text, b.resolve(start, time.Time{}))
		}
	}
}

func FuzzBound(f *testing.F) {
	for _, text := range []string{"-1h 30min", "+30s", "yesterday 23:00", "2026-02-03T04:05:06Z", "@1.5"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if b, err := parseBound(text, morning); err == nil && (b.text == "" || b.after < 0) {
			t.Errorf("%q gives %#v", text, b)
		}
	})
}
