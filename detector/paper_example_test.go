package detector_test

import (
	"fmt"
	"log"

	"phased/detector"
	"phased/word"
)

func ExamplePaper() {
	paper, err := detector.NewPaper(detector.PaperConfig{ChunkSize: 2, Model: detector.Weighted, Threshold: 0.6})
	if err != nil {
		log.Fatal(err)
	}
	paper.Write([]word.Word{1, 2, 2, 1, 1, 3, 3, 1}, func(d detector.Decision) {
		fmt.Println(d.Words, d.Similarity, d.InPhase)
	})
	// Output:
	// 4 1 true
	// 6 0.5 false
	// 8 1 true
}

func ExampleBrackets() {
	phases, err := detector.Brackets("aababbbccbcbddddee", detector.PaperConfig{ChunkSize: 3, Threshold: 0.6})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(phases)
	// Output: [aab abb] [bcc bcb] ddd dee
}
