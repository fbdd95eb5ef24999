package runtimes

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"phased/internal/profile/encode"
	"phased/internal/symbols/addrspace"
	"phased/internal/symbols/object"
	"phased/internal/symbols/runtimes/cpython"
	"phased/internal/symbols/unwind"
	"phased/test/chains"
	"phased/test/needs"
	"phased/test/testbed"
	"phased/word"
	"phased/word/profile"
)

var pythonChains = chains.Program{Own: regexp.MustCompile(`^orders\.(?:Cart\.)?own_([a-z]+)$`), Cases: []chains.Case{
	{Name: "calls", Chains: []string{"main calls total spin", "main calls init spin", "main calls item spin", "main calls spin"},
		Shows: `Py_RunMain .* orders.<module> orders.own_main orders.own_calls orders.(Cart.)?own_total orders.own_spin`},
	{Name: "generator", Chains: []string{"main generator relay produce spin"}, Shows: "own_produce orders.own_spin"},
	{Name: "asyncio", Chains: []string{"main asyncio * task wait spin", "main asyncio task"}, Shows: `asyncio.base_events.\S*run_forever .*own_task orders.own_wait`},
	{Name: "extension", Chains: []string{"main extension * compare spin"}, Shows: "own_extension .*ffi_call.* qsort.* orders.own_compare"},
	{Name: "library", Chains: []string{"main library"}, Shows: `own_library json.dumps json.encoder.\S*encode`},
	{Name: "throwing", Chains: []string{"main throwing raise"}, Shows: "own_raise"},
	{Name: "recursion", Chains: []string{"main recursion down up down spin"}, Shows: "own_recursion " + strings.Repeat("orders.own_down orders.own_up ", 30) + "orders.own_down orders.own_spin"},
	{Name: "deep", Chains: []string{"main deep down up down spin"}, Shows: "own_up", Cut: true},
	{Name: "unicode", Chains: []string{"main unicode * spin"}, Shows: "own_unicode orders.größe orders.合計 orders.own_spin"},
	{Name: "holder", Chains: []string{"thread spin"}, Shows: `threading.\S*run orders.own_thread orders.own_spin`},
	{Name: "released", Chains: []string{"thread compress"}, Shows: "own_compress .*deflate"},
	{Name: "worker", Chains: []string{"main fork thread spin"}, Shows: "own_fork orders.own_thread orders.own_spin"},
}}

// A python runs testdata/orders.py.
type python struct{ rig }

func eachPython(t *testing.T, test func(*testing.T, python)) {
	eachInstallation(t, "python3", func(t *testing.T, r rig) { test(t, python{r}) })
}

func (p python) startCases(t *testing.T, cases ...string) (int, string) {
	t.Helper()
	return p.start(t, append([]string{"-B", p.bed.Path("testdata/orders.py")}, cases...)...)
}

func (p python) record(t *testing.T, duration string, cases ...string) []chains.Stack {
	t.Helper()
	pid, _ := p.startCases(t, cases...)
	return chains.Read(t, p.attach(t, pid, "1000", duration))
}

func isScript(m word.Method) bool { return m.Origin != word.Native }

func TestPythonChains(t *testing.T) {
	needs.Root(t)
	eachPython(t, func(t *testing.T, p python) {
		stacks := p.record(t, "3s", strings.Fields("calls generator asyncio extension library throwing recursion deep unicode threads fork")...)
		pythonChains.Check(t, stacks, chains.BPF)

		var all, whole, deepest int
		for _, s := range stacks {
			if s.Thread == "deep" {
				deepest = max(deepest, len(s.User))
				continue
			}
			if all++; s.End == profile.Whole {
				whole++
			}
			for _, m := range s.User {
				want := word.Method{Function: m.Function, Object: "orders.py", Path: p.bed.Path("testdata/orders.py"), Start: m.Start, Origin: word.Script}
				switch own := strings.HasPrefix(m.Function, "orders."); {
				case own && m != want, m.Function == "orders.own_spin" && m.Start != 16, !own && m.Origin == word.Script && m.Path != "<string>",
					s.End == profile.Whole && strings.HasPrefix(m.Function, "_PyEval_EvalFrameDefault") && !strings.HasSuffix(m.Function, "@plt"):
					t.Fatalf("a function is described as %+v in %s", m, s)
				}
			}
		}
		if t.Logf("%d of %d stacks are whole", whole, all); whole < all*97/100 {
			t.Error("too many stacks are cut short")
		}
		if deepest < 500 {
			t.Errorf("a deep stack keeps only %d frames", deepest)
		}
	})
}

func TestPythonCodeAtReusedAddresses(t *testing.T) {
	needs.Root(t)
	eachPython(t, func(t *testing.T, p python) {
		named := 0
		for _, s := range p.record(t, "2s", "reused") {
			for _, m := range s.User {
				if m.Function == "<string>."+s.Thread {
					named++
				} else if strings.HasPrefix(m.Function, "<string>.copy") {
					t.Fatalf("thread %s has %s", s.Thread, m.Function)
				}
			}
		}
		if named == 0 {
			t.Error("no stack names the function")
		}
	})
}

func TestPythonThatMapsADeviceIsNotRead(t *testing.T) {
	needs.Root(t)
	// Under another name, /dev/zero cannot be told from a real device.
	node := filepath.Join(t.TempDir(), "node")
	_ = unix.Mknod(node, unix.S_IFCHR|0o600, int(unix.Mkdev(1, 5)))
	if opened, err := os.Open(node); err != nil || opened.Close() != nil {
		needs.Missing(t, "needs a temporary folder that allows devices")
	}
	t.Setenv("DEVICE", node)
	eachPython(t, func(t *testing.T, p python) {
		stacks := slices.DeleteFunc(p.record(t, "500ms", "device"), func(s chains.Stack) bool { return s.Thread != "mapped" })
		checkOnlyNative(t, stacks)
	})
}

func TestPythonWithoutPrivilegeHasNativeFrames(t *testing.T) {
	eachPython(t, func(t *testing.T, p python) {
		p.dropPrivilege()
		checkOnlyNative(t, p.record(t, "500ms", "calls"))
	})
}

func checkOnlyNative(t *testing.T, stacks []chains.Stack) {
	t.Helper()
	if at := slices.IndexFunc(stacks, func(s chains.Stack) bool { return slices.ContainsFunc(s.User, isScript) }); at >= 0 {
		t.Error("got", stacks[at])
	}
	if !slices.ContainsFunc(stacks, func(s chains.Stack) bool { return strings.Contains(s.String(), "_PyEval_EvalFrameDefault") }) {
		t.Errorf("none of %d stacks has the interpreter's loop", len(stacks))
	}
}

func TestPythonThreadsThatSleep(t *testing.T) {
	if needs.Root(t); runtime.GOARCH != "amd64" {
		t.Skip("its system calls are those of x86-64")
	}
	eachPython(t, func(t *testing.T, p python) {
		pid, tid := p.startCases(t, "sleep")
		methods := word.NewTable()
		space := addrspace.New(methods, object.NewCache(), addrspace.Live(pid), nil)
		defer space.Close()
		code, _, _ := addrspace.ReadMaps(pid)
		for _, m := range code {
			space.Map(m)
		}
		var tick encode.Tick
		for _, library := range space.Libraries(true) {
			if found, _ := cpython.Recognise(space, library); found != nil {
				tick.Runtime = found
			}
		}
		for _, c := range []struct {
			tid, want string
			sleeping  bool
		}{
			{strconv.Itoa(pid), "^orders.own_main orders.<module> $", true},
			{tid, `^orders.own_sleep orders.own_sleeper (threading.\S+ ){3}$`, true},
			{tid, "^$", false},
		} {
			var s profile.Sample
			tick.Thread, tick.Sleeping = copyOfSleeper(t, space, c.tid), c.sleeping
			encode.New(methods, false).EncodeStack(&s, space, &tick)
			got := ""
			for _, number := range s.Frames {
				if m := methods.Method(number); isScript(m) {
					got += m.Function + " "
				}
			}
			if !regexp.MustCompile(c.want).MatchString(got) {
				t.Errorf("%+v: got %q", c, got)
			}
		}
	})
}

// copyOfSleeper waits until a thread is in time.sleep, and copies its stack.
func copyOfSleeper(t *testing.T, space *addrspace.Space, tid string) *unwind.Thread {
	var sp, pc uint64
	if err := testbed.Await(func() error {
		call, _ := os.ReadFile("/proc/" + tid + "/syscall")
		if f := strings.Fields(string(call)); len(f) == 9 && slices.Contains([]string{"23", "230", "270"}, f[0]) { // select, clock_nanosleep, pselect6
			_, err := fmt.Sscan(f[7]+" "+f[8], &sp, &pc)
			return err
		}
		return fmt.Errorf("the thread is in %s", call)
	}); err != nil {
		t.Fatal(err)
	}
	stack := make([]byte, 32<<10)
	space.ReadData(sp, stack) // it may end sooner
	thread := &unwind.Thread{Stack: [2]unwind.Region{{Start: sp, Bytes: stack}}}
	thread.SetPlace(unwind.X86, pc, sp)
	return thread
}
