package explain

import (
	"strings"
	"testing"
	"time"

	"phased/internal/analysis/digest"
)

func TestTimelineText(t *testing.T) {
	const s = time.Second
	timeline := &digest.Timeline{Length: 72 * s, Visits: []digest.Visit{
		{Phase: 1, End: 30 * s}, {Phase: 2, Start: 30 * s, End: 30*s + s/10}, {Phase: 14, Start: 30*s + s/10, End: 40 * s}, {Phase: 1, Start: 70 * s, End: 72 * s},
	}}
	want := "0s |" + strings.Repeat("1", 30) + strings.Repeat("a", 10) + strings.Repeat(".", 30) + "11| 72.0s\n    a=14"
	if got := timelineText(timeline); got != want {
		t.Errorf("got\n%s", got)
	}
}
