package detector

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// PaperConfig holds the three parameters of [Paper].
type PaperConfig struct {
	ChunkSize int // in words; at least 2
	Model     Model
	Threshold Threshold
}

func (c PaperConfig) validate() error {
	switch {
	case c.ChunkSize < 2:
		return fmt.Errorf("chunk size %d: must be at least 2", c.ChunkSize)
	case c.Model != Weighted && c.Model != Unweighted:
		return fmt.Errorf("model %d: %w", int(c.Model), errModel)
	case !c.Threshold.valid():
		return fmt.Errorf("threshold %v: %w", c.Threshold, errThreshold)
	}
	return nil
}

var (
	errModel     = errors.New("must be weighted or unweighted")
	errThreshold = errors.New("must be a number from 0 to 1, or mean")
)

// A Model is a measure of the similarity of two chunks. A *Model serves as a command-line flag.
type Model int

const (
	// Weighted is the share of a chunk's words that can be paired with equal words in the one before.
	Weighted Model = iota
	// Unweighted is the share of a chunk's distinct words that occur in the one before.
	Unweighted
)

func (m Model) String() string {
	switch m {
	case Weighted:
		return "weighted"
	case Unweighted:
		return "unweighted"
	}
	return fmt.Sprintf("Model(%d)", int(m))
}

// Set parses the name of a model, in any letter case.
func (m *Model) Set(name string) error {
	for _, model := range []Model{Weighted, Unweighted} {
		if strings.EqualFold(name, model.String()) {
			*m = model
			return nil
		}
	}
	return errModel
}

// Type names the flag's argument in help text.
func (Model) Type() string { return "model" }

// A Threshold is the least similarity at which two chunks are in one phase: a number from 0 to 1, or
// [RunningMean]. A *Threshold serves as a command-line flag.
type Threshold float64

// RunningMean is the threshold that equals the mean of the similarities so far, including the one
// that is being judged.
const RunningMean Threshold = -1

func (t Threshold) String() string {
	if t == RunningMean {
		return "mean"
	}
	return strconv.FormatFloat(float64(t), 'g', -1, 64)
}

// Set parses a number from 0 to 1, or "mean" in any letter case.
func (t *Threshold) Set(text string) error {
	if strings.EqualFold(text, RunningMean.String()) {
		*t = RunningMean
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || number < 0 || !Threshold(number).valid() {
		return errThreshold
	}
	*t = Threshold(number)
	return nil
}

// Type names the flag's argument in help text.
func (Threshold) Type() string { return "threshold" }

func (t Threshold) valid() bool { return t == RunningMean || 0 <= t && t <= 1 }

func (t Threshold) reachedBy(similarity, mean float64) bool {
	if t == RunningMean {
		return Reaches(similarity, mean)
	}
	return Reaches(similarity, float64(t))
}

// Reaches reports whether a similarity is high enough to make a phase. A tie counts, even if
// rounding has left a computed threshold a little too high.
func Reaches(similarity, threshold float64) bool { return similarity >= threshold-1e-12 }
