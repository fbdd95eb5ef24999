package detector

import (
	"testing"

	"phased/word"
)

func TestTimedPaperNeedsNoTableOrCallback(t *testing.T) {
	paper, err := NewTimedPaper(PaperConfig{ChunkSize: 2, Threshold: 0.5}, nil)
	if err != nil {
		t.Fatal(err)
	}
	words, label := make([]word.Word, 4), ""
	paper.Write(0, words, nil)
	paper.Pause()
	if paper.Write(0, words, func(c *Change) { label = c.Label }); label != "method 0" {
		t.Errorf("the label is %q", label)
	}
}
