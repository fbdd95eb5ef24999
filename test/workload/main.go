// Workload is a small program with a few distinct phases, for the demonstration, the tests and
// `make score`. It prints the name of each task as it begins.
package main

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

type order struct {
	ID    int
	Buyer string
	Items []string
	Total float64
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

var (
	random  = rand.New(rand.NewPCG(1, 2))
	orders  = makeOrders()
	text    = must(json.Marshal(orders))
	numbers = random.Perm(20_000)
	sorted  = make([]int, len(numbers))
	packer  = must(flate.NewWriter(io.Discard, flate.DefaultCompression))
	address = regexp.MustCompile(`[a-z]+\d+@[a-z]+\.(com|org)`)
)

func makeOrders() []order {
	all := make([]order, 500)
	for i := range all {
		all[i] = order{i, fmt.Sprintf("buyer%d@example.com", random.IntN(1e6)), []string{"tea", "rice"}, random.Float64()}
	}
	return all
}

// Each task does a few milliseconds of one kind of work.
var tasks = map[string]func(){"compress": compress, "sort": sort, "match": match, "decode": decode, "sleep": sleep}

func compress() { must(io.Copy(packer, bytes.NewReader(text))) }
func sort()     { copy(sorted, numbers); slices.Sort(sorted) }
func match()    { address.FindAllIndex(text, -1) }
func decode()   { must(0, json.Unmarshal(text, &orders)) }
func sleep()    { time.Sleep(50 * time.Millisecond) }

func main() {
	plan := flag.String("tasks", "compress,sort,match,decode", "the tasks in order, each as NAME or NAME=DURATION")
	each := flag.Duration("each", time.Second, "how long a task lasts")
	rounds := flag.Int("rounds", 3, "how many times to go through the tasks")
	serve := flag.Bool("serve", false, "instead, do a little of each task that standard input names")
	flag.Parse()
	if *serve {
		for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
			tasks[requests.Text()]()
			fmt.Println("TASK_DONE")
		}
		return
	}
	for _, entry := range slices.Repeat(strings.Split(*plan, ","), *rounds) {
		name, given, timed := strings.Cut(entry, "=")
		task, length := tasks[name], *each
		if task == nil {
			log.Fatalf("there is no task %q", name)
		}
		if timed {
			length = must(time.ParseDuration(given))
		}
		start := time.Now()
		fmt.Printf("%s  (the workload turns to: %s)\n", start.Format("15:04:05.000"), name)
		for time.Since(start) < length {
			task()
		}
	}
}
