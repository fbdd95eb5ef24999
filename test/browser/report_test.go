// Package browser tests the report in Chromium. It is a module of its own, so that the product does not
// depend on a browser driver.
package browser

import (
	"context"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"phased/test/needs"
	"phased/test/testbed"
)

const waitLimit = 30 * time.Second

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, name string, args ...string) {
	t.Helper()
	if out, err := exec.Command(needs.Program(t, name), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", name, err, out)
	}
}

// browse opens a page in Chromium. Complaints returns its errors, and its requests for anything else.
func browse(t *testing.T, page string) (ctx context.Context, complaints func() []any) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(needs.Program(t, "chromium")), chromedp.WindowSize(1200, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.WSURLReadTimeout(4*waitLimit))
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	var mu sync.Mutex
	var all []any
	check(t, chromedp.Listen(ctx, func(e any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := e.(type) {
		case *runtime.EventExceptionThrown:
			all = append(all, e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			all = append(all, e.Type)
		case *log.EventEntryAdded:
			all = append(all, e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if url := e.Request.URL; url != "file://"+page && url != "data:," {
				all = append(all, url)
			}
		}
	}))
	check(t, chromedp.Do(ctx, chromedp.Navigate("file://"+page)))
	return ctx, func() []any {
		mu.Lock()
		defer mu.Unlock()
		return all
	}
}

func TestReportInABrowser(t *testing.T) {
	const name = "</script><b>"
	needs.PerfEvents(t)
	bed, err := testbed.New()
	check(t, err)
	defer bed.Close()
	phased, program, trace, page := bed.Path("phased"), bed.Path("program"), bed.Path("trace"), bed.Path("page.html")
	run(t, "cc", "-O1", "-o", program, "../../cmd/phased/testdata/resources.c")
	run(t, "objcopy", "--redefine-sym", "touch="+name, program)
	run(t, phased, "record", "-o", trace, "--rate", "2000", "--", program, "300", "1500")
	run(t, phased, "report", trace, "-o", page)

	ctx, complaints := browse(t, page)
	holds := func(condition string) {
		t.Helper()
		if _, err := chromedp.Run(ctx, chromedp.Poll[bool](condition, chromedp.WithPollingTimeout(waitLimit))); err != nil {
			t.Fatalf("%s: %v, %q", condition, err, complaints())
		}
	}
	holds(`document.querySelectorAll("canvas").length === 11`)
	holds(`[...document.querySelectorAll("b")].every((b) => b.parentNode.tagName === "SUMMARY") && document.body.innerText.includes("` + name + `")`)

	box, err := chromedp.Run(ctx, chromedp.Evaluate[struct{ Left, Top, Width float64 }](`document.querySelector("#timeline .u-over").getBoundingClientRect().toJSON()`))
	check(t, err)
	x, y := box.Left+0.7*box.Width, box.Top+20
	check(t, chromedp.Do(ctx, chromedp.MouseEvent("mouseMoved", x, y)))
	holds(`!tip.hidden && tip.textContent.includes("` + name + `")`)
	check(t, chromedp.Do(ctx, chromedp.DragAndDropXY(x, y, x+100, y)))
	holds(`charts.get("heat").plot.scales.x.min > data.seconds / 2`)
	check(t, chromedp.Do(ctx, chromedp.SetValue(chromedp.CSS("#model"), "unweighted")))
	holds(`document.querySelectorAll("canvas").length === 11`)
	if all := complaints(); all != nil {
		t.Errorf("the page complained: %q", all)
	}
}
