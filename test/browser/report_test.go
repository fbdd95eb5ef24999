package browser

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"phased/event"
	"phased/test/needs"
)

// An explanation is the part of explain's JSON that the page is checked against.
type explanation struct {
	Seconds float64
	Phases  []explainedPhase
}

type explainedPhase struct {
	Phase, Visits  int
	Label          string
	Share, Seconds float64
	Threads        []event.Thread
	Calls          []struct {
		Function string
		Total    float64
	}
}

// total returns the share of a phase's stacks that are under a function's largest call.
func (p explainedPhase) total(function string) (most float64) {
	for _, c := range p.Calls {
		if c.Function == function {
			most = max(most, c.Total)
		}
	}
	return most
}

func (x explanation) running(function string) explainedPhase {
	return x.Phases[slices.IndexFunc(x.Phases, func(p explainedPhase) bool { return p.total(function) > 0.5 })]
}

// shows waits until the number after a word in an element's text is a share, as a percentage.
func (p tab) shows(selector, word string, share float64) {
	p.t.Helper()
	p.holds(`Math.abs($(%q).textContent.match(/%s ?([\d.]+)%%/)?.[1] - %f) < 0.12`, selector, word, 100*share)
}

func TestReportOfARealProgram(t *testing.T) {
	needs.PerfEvents(t)
	bed := newBed(t)
	phased, trace, page := bed.Path("phased"), bed.Path("trace"), bed.Path("page.html")
	run(t, phased, "record", "-o", trace, "--rate", "500", "--min-phase", "200ms", "--", bed.Path("workload"), "-rounds", "1", "-tasks", "compress=2s,sort=3s,match=2s,sort=1s")
	run(t, phased, "report", trace, "-o", page)
	var x explanation
	check(t, json.Unmarshal(run(t, phased, "explain", trace, "--format", "json"), &x))
	longest, compress, sort := x.Phases[0], x.running("main.compress"), x.running("main.sort")
	p := browse(t, page)
	isChosen := func(phase explainedPhase) {
		t.Helper()
		p.holds(`$("#chosen").textContent === "%d %s" && $("[aria-current=true]").dataset.phase === "%[1]d"`, phase.Phase, phase.Label)
		p.shows("#facts", "^", phase.Share)
		p.shows("#threads tbody td.number", "^", phase.Threads[0].Share)
	}

	// The summary, and the longest phase.
	for i, phase := range x.Phases {
		row := fmt.Sprintf("#summary tbody tr:nth-child(%d)", i+1)
		p.shows(row+" .number", "^", phase.Share)
		p.holds(`$(%q).innerText.includes(%q) && $(%[1]q).cells[4].textContent === "%[3]d"`, row, phase.Label, phase.Visits)
	}
	isChosen(longest)

	// A phase, and then a visit, on the timeline; and Back.
	p.hover("#visits .u-over", 1/x.Seconds, 0.5)
	p.holds(`$("#tip").textContent.includes(%q)`, compress.Label)
	p.click("#visits .u-over", 1/x.Seconds)
	isChosen(compress)
	p.click("#visits .u-over", 1/x.Seconds)
	p.holds(`$("#chosen").textContent.includes(", visit 1 of") && location.hash.includes("visit=")`)
	p.holds(`(history.back(), true)`)
	isChosen(compress)

	// The flame graph.
	p.click(fmt.Sprintf(`[data-phase="%d"]`, sort.Phase), 0.5)
	isChosen(sort)
	const box = `#flame g[name="main.sort"] rect`
	p.hover(box, 0.5, 0.5)
	p.shows("#frame", "total", sort.total("main.sort"))
	p.click(box, 0.5)
	p.holds(`location.hash.includes("frame=") && $(%q).width.baseVal.value >= $("#flame").clientWidth - 1`, box)
	p.press("#flame", kb.ArrowUp)
	p.holds(`$("#frame").textContent.startsWith("main.main")`)
	p.press("#flame", kb.Escape)
	p.holds(`!location.hash.includes("frame=")`)
	p.press("#search", "MAIN.SORT")
	p.shows("#found", "matches", sort.total("main.sort"))

	// Two phases.
	p.choose("#versus", compress.Phase)
	p.hover(`#flame g[name="main.compress"] rect`, 0.5, 0.5)
	p.shows("#frame", ":", compress.total("main.compress"))
	p.holds(`$$("#functions th").length === 5 && !$("#changes-key").hidden`)
	p.choose("#versus", "")

	// A range that leaves out the middle of the run.
	p.drag("#visits .u-over", 0.5/x.Seconds, 1.5/x.Seconds)
	p.holds(`["visits", "cpu", "heat", "matrix"].every((id) => $("#" + id).dataset.range.split("-").every((edge, i) => Math.abs(edge - [0.5, 1.5][i]) < 0.05))`)
	p.holds(`$("#chosen").textContent.includes(" s to ") && $('#flame g[name="main.compress"]') && !$(%q)`, box)
	p.hover("#heat .u-over", 0.5, 0.02)
	p.holds(`Math.abs($("#tip").textContent.match(/at ([\d.]+) s/)?.[1] - 1) < 0.05`)
	p.holds(`$$("#visits canvas, #heat canvas, #matrix canvas").every((c) => c.getContext("2d").getImageData(c.width / 2, c.height / 2, 1, 1).data[3] > 0)`)

	// The link gives the same view.
	heading := p.value[string](`$("#chosen").textContent`)
	check(t, chromedp.Do(p.ctx, chromedp.Reload()))
	p.holds(`$("#chosen").textContent === %q && $("#search").value === "MAIN.SORT"`, heading)

	// The keyboard.
	p.press("#timeline", kb.Escape)
	p.holds(`$("#visits").dataset.range.startsWith("0-")`)
	p.press("#timeline", "+"+kb.ArrowRight)
	p.holds(`location.hash.includes("zoom=") && location.hash.includes("visit=")`)

	// The study's line and strips say the same of one word.
	p.click("#study summary", 0.05)
	p.choose("#model", "unweighted")
	p.holds(`location.hash.includes("model=unweighted")`)
	for _, across := range []float64{0.2, 0.25, 0.5, 0.62} {
		p.hover("#similarity .u-over", across, 0.5)
		p.holds(`$("#tip").textContent.includes("similarity: ")`)
		var word int
		var similarity, mean float64
		_, err := fmt.Sscanf(p.value[string](`$("#tip").textContent`), "at word %d\nsimilarity: %f\nmean: %f", &word, &similarity, &mean)
		check(t, err)
		if p.hover("#thresholds .u-over", across, 0.01); math.Abs(similarity-mean) > 0.01 {
			p.holds(`$("#tip").textContent === "mean: %s at word %d"`, map[bool]string{true: "in a phase", false: "in transition"}[similarity > mean], word)
		}
	}

	// A phone in dark mode.
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
	check(t, err)
	check(t, chromedp.Do(p.ctx, chromedp.EmulateViewport(390, 800)))
	p.holds(`document.documentElement.scrollWidth <= 390 && getComputedStyle(document.body).backgroundColor === "rgb(22, 24, 28)"`)
}

func TestNamesStayTextAndWhole(t *testing.T) {
	needs.PerfEvents(t)
	name := "</script><i>" + strings.Repeat("long_", 60) + "</i>"
	bed := newBed(t)
	phased, program, trace, page := bed.Path("phased"), bed.Path("program"), bed.Path("trace"), bed.Path("page.html")
	run(t, "cc", "-O1", "-o", program, "../../cmd/phased/testdata/resources.c")
	run(t, "objcopy", "--redefine-sym", "touch="+name, program)
	run(t, phased, "record", "-o", trace, "--rate", "2000", "--", program, "300", "1500")
	for _, command := range [][]string{{"report", trace}, {"diff", trace, trace, "--format", "html"}} {
		run(t, phased, append(command, "-o", page)...)
		p := browse(t, page)
		check(t, chromedp.Do(p.ctx, chromedp.EmulateViewport(390, 800)))
		p.holds(`$$("#summary tbody tr").some((row) => row.innerText.includes(%q) && (row.click(), true))`, name)
		p.holds(`$$("#flame g").some((g) => g.textContent.includes(%q))`, name)
		p.holds(`!$("i") && document.documentElement.scrollWidth <= 390`)
	}
}

func TestDiffPage(t *testing.T) {
	needs.PerfEvents(t)
	bed := newBed(t)
	phased, a, b, page := bed.Path("phased"), bed.Path("a"), bed.Path("b"), bed.Path("page.html")
	for trace, tasks := range map[string]string{a: "compress=1s,sort=1s", b: "compress=1s,sort=4s"} {
		run(t, phased, "record", "-o", trace, "--rate", "500", "--", bed.Path("workload"), "-rounds", "1", "-tasks", tasks)
	}
	run(t, phased, "diff", a, b, "--format", "html", "-o", page)
	var d struct {
		Groups []struct {
			Label, Verdict string
			A, B           struct{ CPU float64 }
		}
	}
	check(t, json.Unmarshal(run(t, phased, "diff", a, b, "--format", "json"), &d))
	p := browse(t, page)
	for i, g := range d.Groups[:2] {
		p.click(fmt.Sprintf(`#summary [data-group="%d"]`, i), 0.5)
		p.holds(`$("#chosen").textContent === %q && $("#summary [aria-current=true]").innerText.includes(%q)`, g.Label, g.Verdict)
		if min(g.A.CPU, g.B.CPU) > 0.1 {
			p.holds(`$("#frame").textContent.match(/[\d.]+/g).every((shown, i) => Math.abs(shown - [%f, %f][i]) < 0.011)`, g.A.CPU, g.B.CPU)
		}
	}
}

func TestThinProfilesSaySo(t *testing.T) {
	needs.PerfEvents(t)
	bed := newBed(t)
	phased, page := bed.Path("phased"), bed.Path("page.html")
	run(t, phased, "record", "-o", bed.Path("tiny"), "--", "true")
	run(t, phased, "report", bed.Path("tiny"), "-o", page)
	browse(t, page).holds(`$(".warning").textContent.includes("too few to rely on")`)

	run(t, "perf", "record", "-qN", "-e", "cpu-clock:u", "-o", bed.Path("perf.data"), bed.Path("workload"), "-rounds", "1", "-tasks", "sort")
	check(t, os.Remove(bed.Path("workload")))
	run(t, phased, "report", bed.Path("perf.data"), "-o", page)
	browse(t, page).holds(`["has no names", "is missing", "no call stacks"].every((text) => $$(".warning").some((p) => p.textContent.includes(text)))`)
}
