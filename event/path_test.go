package event

import "testing"

func TestPathKeepsItsLabelAndItsEnd(t *testing.T) {
	e := Event{Common: Common{Label: "save"}, Started: Started{Path: []string{"start", "main", "cron", "save", "object", "string", "lzf"}}}
	for width, want := range map[int]string{
		80: "start > main > cron > save > object > string > lzf",
		45: "… > cron > save > object > string > lzf",
		35: "… > cron > save > object > … > lzf",
		25: "… > cron > save > … > lzf",
		0:  "… > save > … > lzf",
	} {
		if got := e.PathText(width); got != want {
			t.Errorf("in %d columns it is %q, want %q", width, got, want)
		}
	}
}
