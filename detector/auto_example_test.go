package detector_test

import (
	"fmt"
	"log"
	"time"

	"phased/detector"
	"phased/word"
)

// A program takes turns to parse and to render, and is sampled every millisecond.
func ExampleAuto() {
	var methods word.Table
	auto, err := detector.NewAuto(detector.DefaultMinPhase, &methods)
	if err != nil {
		log.Fatal(err)
	}
	var now time.Duration
	for _, function := range []string{"parse", "render", "parse", "render"} {
		branch := word.New(methods.Number(word.Method{Function: function}), 0x40, true)
		for range 1000 {
			if change := auto.Add(detector.Sample{Time: now, At: branch, Words: []word.Word{branch}}); change != nil {
				fmt.Printf("phase %d (%s), visit %d, since %v\n", change.Phase, change.Label, change.Seen, change.Since)
			}
			now += time.Millisecond
		}
	}
	// Output:
	// phase 1 (parse), visit 1, since 0s
	// phase 2 (render), visit 1, since 1s
	// phase 1 (parse), visit 2, since 2s
	// phase 2 (render), visit 2, since 3s
}
