package doctor

import (
	"testing"

	"phased/word"
	"phased/word/profile"
)

func TestFaultyRecordsFailTheCheck(t *testing.T) {
	methods := new(word.Table)
	at := func(function string, offset uint16, taken bool) word.Word {
		return word.New(methods.Number(word.Method{Function: "phased/internal/doctor." + function}), offset, taken)
	}
	// Each turn of the loop is a letter: z and o call zero and one, O has the wrong outcome, and Z has none.
	path := func(turns string) (steps []profile.Step) {
		for _, turn := range turns {
			if turn != 'Z' {
				steps = append(steps, profile.Step{From: at("loop", 4, turn == 'o'), To: at("loop", 20, false), Kind: word.Conditional})
			}
			callee := map[bool]string{false: "zero", true: "one"}[turn|' ' == 'o']
			steps = append(steps, profile.Step{From: at("loop", 8, true), To: at(callee, 0, false), Kind: word.Call})
		}
		return steps
	}
	for turns, passes := range map[string]bool{"zzozooozz": true, "Zzoz": true, "zzoozz": false, "zzOz": false, "zZoz": false, "": false} {
		trial := &branchTrial{methods: methods, sites: map[word.Word]byte{}}
		trial.Sample(&profile.Sample{Path: path("zozo")})
		trial.Sample(&profile.Sample{Path: path(turns)})
		if found, err := trial.verdict(); (err == nil) != passes {
			t.Errorf("%q: %s%v", turns, found, err)
		}
	}
}
