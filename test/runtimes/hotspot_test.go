package runtimes

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"phased/test/chains"
	"phased/test/needs"
	"phased/word"
	"phased/word/profile"
)

var javaChains = chains.Program{Own: regexp.MustCompile(`\.own_([a-z]+)$`), Cases: []chains.Case{
	{Name: "calls", Chains: []string{"calls outer inner spin"}, Shows: `shop.Chains\$Case.run shop.Chains.own_calls .*own_spin`},
	{Name: "virtual", Chains: []string{"virtual measure area"}, Shows: `own_measure shop.Chains\$\w+.own_area`},
	{Name: "recursion", Chains: []string{"recursion down up down spin"}, Shows: `own_recursion (\S*own_down \S*own_up ){40}\S*own_down \S*own_spin`},
	{Name: "lambda", Chains: []string{"lambda * inner spin"}, Shows: `own_lambda shop.Chains.lambda\$own_lambda\$0 shop.Chains.own_inner`},
	{Name: "reflection", Chains: []string{"reflection * target spin", "reflection target"}, Shows: `jdk.proxy.\$Proxy.applyAsLong .*own_target`},
	{Name: "stub", Chains: []string{"stub copy"}, Shows: "own_stub"},
	{Name: "native", Chains: []string{"native"}, Shows: `own_native java.io.FileInputStream.read java.io.FileInputStream.readBytes \w`},
	{Name: "throwing", Chains: []string{"throwing thrower"}, Shows: "own_thrower .*<init> .*JVM_FillInStackTrace"},
	{Name: "allocate", Chains: []string{"allocate"}, Shows: `own_allocate \w`},
	{Name: "nearby", Chains: []string{"nearby mix brief"}, Shows: "own_nearby"},
}}

func javaCases() (names []string) {
	for _, c := range javaChains.Cases {
		names = append(names, c.Name)
	}
	return names
}

// A jvm runs testdata/Chains.java.
type jvm struct{ rig }

func eachJVM(t *testing.T, test func(*testing.T, jvm)) {
	if runtime.GOARCH != "amd64" {
		t.Skip("Java's frames are read only on x86-64")
	}
	eachInstallation(t, "java", func(t *testing.T, r rig) {
		r.run(t, needs.Program(t, "javac"), "--release", "17", "-d", r.bed.Path(""), "testdata/Chains.java")
		test(t, jvm{r})
	})
}

func (j jvm) record(t *testing.T, flags string, cases ...string) []chains.Stack {
	t.Helper()
	pid, _ := j.start(t, slices.Concat(strings.Fields(flags), []string{"-Xmx64m", "-cp", j.bed.Path(""), "shop.Chains"}, cases)...)
	return chains.Read(t, j.attach(t, pid, "1000", "3s"))
}

func (j jvm) checkChains(t *testing.T, flags string) []chains.Stack {
	names := javaCases()
	stacks := j.record(t, flags, names...)
	javaChains.Check(t, stacks, chains.BPF)

	var all, whole int
	varying := regexp.MustCompile(`0x|\$\$Lambda|LambdaForm\$D?MH|(Proxy|proxy|Accessor)\d`)
	for _, s := range stacks {
		if !slices.Contains(names, s.Thread) {
			continue
		}
		if all++; s.End == profile.Whole {
			whole++
		} else if all-whole <= 3 {
			t.Logf("%s is cut short: %.300s", s.Thread, s)
		}
		for _, m := range s.User {
			want := word.Method{Function: m.Function, Object: "Chains.java", Path: "shop/Chains.java", Start: m.Start, Origin: word.Script}
			switch {
			case m.Object == "[jit]" && s.End == profile.Whole, m.Origin != word.Native && varying.MatchString(m.Function):
				t.Fatalf("%s would have another name after a restart: %s", m.Function, s)
			case strings.HasPrefix(m.Function, "shop.") && m != want,
				m.Function == "shop.Chains.own_spin" && m.Start != 16,
				strings.HasPrefix(m.Function, "java.") && m.Origin != word.ScriptLibrary:
				t.Fatalf("a method is described as %+v", m)
			}
		}
	}
	if t.Logf("%d of %d stacks are whole", whole, all); whole < all*97/100 {
		t.Error("too many stacks are cut short")
	}
	return stacks
}

func countJavaStacks(stacks []chains.Stack, thread, pattern string) (n int) {
	threads, frames := regexp.MustCompile(thread), regexp.MustCompile(pattern)
	for _, s := range stacks {
		if threads.MatchString(s.Thread) && frames.MatchString(s.String()) {
			n++
		}
	}
	return n
}

func TestJavaChains(t *testing.T) {
	eachJVM(t, func(t *testing.T, j jvm) {
		needs.Root(t)
		t.Run("tiered", func(t *testing.T) {
			if countJavaStacks(j.checkChains(t, ""), "Compiler", `^[^.]*$`) == 0 {
				t.Error("no compiler's thread has native names")
			}
		})
		t.Run("interpreted", func(t *testing.T) { j.checkChains(t, "-Xint") })
		t.Run("C1", func(t *testing.T) { j.checkChains(t, "-XX:TieredStopAtLevel=1") })
		t.Run("C2", func(t *testing.T) {
			stacks := j.checkChains(t, "-XX:-TieredCompilation -XX:+UseG1GC")
			if all, in := countJavaStacks(stacks, "nearby", ""), countJavaStacks(stacks, "nearby", "own_brief"); in > all/4 {
				t.Errorf("%d of %d stacks are in a method that is only near the code that ran", in, all)
			}
			if all, in := countJavaStacks(stacks, "calls", ""), countJavaStacks(stacks, "calls", "own_spin"); in < all*3/4 {
				t.Errorf("only %d of %d stacks are in the inlined loop", in, all)
			}
		})
	})
}

// This collector frees code all the time, and the small cache has its addresses used again. A frame may be absent then.
func TestJavaCodeThatIsFreed(t *testing.T) {
	eachJVM(t, func(t *testing.T, j jvm) {
		needs.Root(t)
		program := chains.Program{Own: javaChains.Own, Cases: slices.Clone(javaChains.Cases)}
		for i := range program.Cases {
			program.Cases[i].Cut = true
		}
		program.Check(t, j.record(t, "-XX:+UseZGC -XX:ReservedCodeCacheSize=6m", javaCases()...), chains.BPF)
	})
}

func TestJavaChainsWithoutPrivilege(t *testing.T) {
	eachJVM(t, func(t *testing.T, j jvm) {
		skipUnderYama(t)
		j.dropPrivilege()
		j.checkChains(t, "")
	})
}

// Each class takes the addresses of one that has just been unloaded, and runs on a thread that is named after its method.
func TestJavaClassesThatAreUnloaded(t *testing.T) {
	eachJVM(t, func(t *testing.T, j jvm) {
		needs.Root(t)
		for name, flags := range map[string]string{"compiled": "", "interpreted": "-Xint"} {
			t.Run(name, func(t *testing.T) {
				stacks, named := j.record(t, flags, "unloading"), 0
				for _, s := range stacks {
					for _, m := range s.User {
						if m.Function == "shop.Chains$Copy.own_"+s.Thread {
							named++
						} else if strings.Contains(m.Function, "own_copy") && strings.HasPrefix(s.Thread, "copy") {
							t.Fatalf("thread %s has %s", s.Thread, m.Function)
						}
					}
				}
				if t.Logf("%d of %d stacks name the method", named, countJavaStacks(stacks, "^copy", "")); named == 0 {
					t.Fail()
				}
			})
		}
	})
}
