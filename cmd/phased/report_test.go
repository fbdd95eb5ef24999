package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"phased/internal/needs"
)

// browse opens a page in Chromium. Complaints returns its errors, and its requests for anything else.
func browse(t *testing.T, page string) (ctx context.Context, complaints func() []any) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(needs.Program(t, "chromium")), chromedp.WindowSize(1200, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.WSURLReadTimeout(4*patience))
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
	dir := t.TempDir()
	program, trace, page := filepath.Join(dir, "program"), filepath.Join(dir, "trace"), filepath.Join(dir, "page.html")
	outputOf(t, exec.Command(needs.Program(t, "objcopy"), "--redefine-sym", "alpha="+name, compile(t, "target"), program))
	target := start(t, exec.Command(program))
	target.do("worker", "job beta")
	w := attach(t, target, "--record", trace, "--rate", "2000")
	w.awaitPhase("beta")
	target.do("job alpha")
	w.awaitPhase(name)
	used := cpuTime(t, target)
	eventually(t, "the second phase is the longer", func() bool { return cpuTime(t, target) > 3*used })
	w.stop()
	outputOf(t, phased("report", trace, "-o", page))

	ctx, complaints := browse(t, page)
	holds := func(condition string) {
		t.Helper()
		if _, err := chromedp.Run(ctx, chromedp.Poll[bool](condition, chromedp.WithPollingTimeout(patience))); err != nil {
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

func TestTopInATerminal(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "tmux")
	tmux := func(args ...string) string {
		return string(outputOf(t, exec.Command(needs.Program(t, "tmux"), append([]string{"-u", "-f", os.DevNull, "-S", socket}, args...)...)))
	}
	shows := func(want ...string) {
		t.Helper()
		eventually(t, "the screen shows "+strings.Join(want, ", "), func() bool {
			screen := tmux("capture-pane", "-p")
			return !slices.ContainsFunc(want, func(text string) bool { return !strings.Contains(screen, text) })
		})
	}
	s := serve(t, oneTarget)
	app := s.install(t, "app", hostile(t), "worker", "job beta")
	t.Setenv("NO_COLOR", "1")
	t.Setenv("SHELL", "/bin/sh") // a service account's own is nologin
	tmux("new-session", "-d", "-x", "80", "-y", "24", phased("top", "--socket", s.path("socket")).String()+"; "+phased("top", "-p", app.pid()).String())
	t.Cleanup(func() { _ = exec.Command("tmux", "-S", socket, "kill-server").Run() })
	shows("phase 1", "beta", "111", "q quit")
	if screen := tmux("capture-pane", "-p", "-e"); strings.Contains(screen, "48;") {
		t.Errorf("there is colour:\n%q", screen)
	}
	app.do("job alpha")
	shows("phase 2", `a"\x1b[2J`)
	tmux("resize-window", "-x", "30", "-y", "5")
	shows("> app", "q quit")
	tmux("resize-window", "-x", "120", "-y", "40")
	s.stop()
	shows("The daemon has gone")
	s.start(t)
	shows("visit 2")
	tmux("send-keys", "q")
	shows("pid "+app.pid(), "phase 1")
	app.do("exit")
	shows("Sampling has ended")
}
