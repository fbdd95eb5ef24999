// Package browser tests the report in Chromium. It is a module of its own, so that the product does not
// depend on a browser driver.
package browser

import (
	"bytes"
	"context"
	"fmt"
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

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, name string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(needs.Program(t, name), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", name, err, &stderr)
	}
	return out
}

func newBed(t testing.TB) *testbed.Bed {
	bed, err := testbed.New()
	check(t, err)
	t.Cleanup(func() { _ = bed.Close() })
	return bed
}

// A tab is a page that is open in Chromium. The test fails if the page logs anything, or asks for anything else.
type tab struct {
	t   testing.TB
	ctx context.Context
}

func browse(t testing.TB, page string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(needs.Program(t, "chromium")), chromedp.WindowSize(1200, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.WSURLReadTimeout(4*waitLimit))
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	var mu sync.Mutex
	var complaints []any
	check(t, chromedp.Listen(ctx, func(e any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := e.(type) {
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			complaints = append(complaints, e.Type)
		case *log.EventEntryAdded:
			complaints = append(complaints, e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if url := e.Request.URL; url != "file://"+page && url != "data:," {
				complaints = append(complaints, url)
			}
		}
	}))
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		if complaints != nil {
			t.Errorf("the page complained: %q", complaints)
		}
	})
	p := tab{t, ctx}
	check(t, chromedp.Do(ctx, chromedp.Navigate("file://"+page)))
	p.holds(`document.body.ariaBusy === "false"`)
	return p
}

// holds waits for a condition, in which $ and $$ find elements.
func (p tab) holds(format string, args ...any) {
	p.t.Helper()
	condition := fmt.Sprintf(format, args...)
	if _, err := chromedp.Run(p.ctx, chromedp.Poll[bool](finders+"Boolean("+condition+"))()", chromedp.WithPollingTimeout(waitLimit))); err != nil {
		p.t.Fatalf("%s: %v, at %s", condition, err, p.value[string](`location.hash + "\n" + document.body.innerText.slice(0, 2500)`))
	}
}

const finders = `(($ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)]) => `

func (p tab) value[T any](expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](finders+expression+")()"))
	check(p.t, err)
	return value
}

// point scrolls to an element, and returns the place that is so far across and down it.
func (p tab) point(selector string, across, down float64) (x, y float64) {
	p.t.Helper()
	p.holds(`$(%q)?.getBoundingClientRect().width`, selector)
	box := p.value[struct{ Left, Top, Width, Height float64 }](fmt.Sprintf(`($(%[1]q).scrollIntoView({block: "center"}), $(%[1]q).getBoundingClientRect().toJSON())`, selector))
	return box.Left + across*box.Width, box.Top + down*box.Height
}

func (p tab) click(selector string, across float64) {
	p.t.Helper()
	check(p.t, chromedp.Do(p.ctx, chromedp.MouseClickXY(p.point(selector, across, 0.5))))
}

func (p tab) hover(selector string, across, down float64) {
	p.t.Helper()
	x, y := p.point(selector, across, down)
	check(p.t, chromedp.Do(p.ctx, chromedp.MouseEvent("mouseMoved", x, y)))
}

func (p tab) drag(selector string, from, to float64) {
	p.t.Helper()
	left, y := p.point(selector, from, 0.5)
	right, _ := p.point(selector, to, 0.5)
	check(p.t, chromedp.Do(p.ctx, chromedp.DragAndDropXY(left, y, right, y)))
}

func (p tab) press(selector, keys string) {
	p.t.Helper()
	p.holds(`($(%q).focus(), true)`, selector)
	check(p.t, chromedp.Do(p.ctx, chromedp.KeyEvent(keys)))
}

func (p tab) choose(selector string, value any) {
	p.t.Helper()
	p.holds(`($(%[1]q).value = "%[2]v", $(%[1]q).dispatchEvent(new Event("change")))`, selector, value)
}
