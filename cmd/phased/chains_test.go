package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"phased/internal/symbols/kernel"
	"phased/test/chains"
	"phased/test/needs"
)

const chainSources = "../../test/chains/testdata/"

// writableFile returns the path of a new file that any user can create.
func writableFile(t *testing.T, name string) string {
	dir := openFolder(t)
	check(t, os.Chmod(dir, 0o777))
	return filepath.Join(dir, name)
}

func succeed(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// eachWay takes the stacks of a command in each way that phased can.
func eachWay(t *testing.T, command []string, test func(*testing.T, []chains.Stack, chains.Way)) {
	eachUser(t, func(t *testing.T, as user) {
		path, way := writableFile(t, "trace"), chains.PerfCopy
		if strings.HasSuffix(t.Name(), "/root") {
			way = chains.BPF
		}
		succeed(t, as(phased(append([]string{"record", "-o", path, fastRate, "--"}, command...)...)))
		test(t, chains.Read(t, path), way)
	})
	for method, way := range map[string]chains.Way{"fp": chains.FramePointers, "dwarf,32768": chains.PerfCopy} {
		t.Run(method, func(t *testing.T) {
			needs.PerfEvents(t)
			path := writableFile(t, "perf.data")
			tool(t, "perf", append([]string{"record", "-qN", "-e", "cpu-clock", "-F", "999", "--call-graph", method, "-o", path}, command...)...)
			test(t, chains.Read(t, path), way)
		})
	}
}

func TestStacksOfKnownChains(t *testing.T) {
	const c = " -O2 -pthread -Wl,-z,lazy -fno-optimize-sibling-calls -fno-stack-clash-protection " + chainSources + "chains.c"
	t.Setenv("CGO_ENABLED", "1")
	for name, test := range map[string]struct {
		program     chains.Program
		build, args string
	}{
		"C":              {chains.C, "gcc -fomit-frame-pointer -fuse-ld=bfd" + c, ""},
		"C++":            {chains.C, "clang++ -xc++ -fomit-frame-pointer -fuse-ld=lld" + c, ""},
		"frame pointers": {chains.C, "gcc -fno-omit-frame-pointer" + c, ""},
		"debug_frame":    {chains.C, "gcc -g -fno-asynchronous-unwind-tables" + c, ""},
		"no tables":      {chains.C, "gcc -fno-asynchronous-unwind-tables" + c, ""},
		"freestanding":   {chains.Freestanding, "clang -O1 -DMICROSECONDS=120000 -nostdlib -static -fno-optimize-sibling-calls " + chainSources + "freestanding.c", ""},
		"Rust":           {chains.Rust, "rustc -O " + chainSources + "chains.rs", ""},
		"Go":             {chains.Go, "go build -ldflags=-s -o OUT " + chainSources + "go", "200ms"},
		"Go PIE":         {chains.Go, "go build -ldflags=-s -buildmode=pie -o OUT " + chainSources + "go", "200ms"},
		"cgo":            {chains.Cgo, "go build -o OUT " + chainSources + "cgo", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if strings.Contains(test.build, "chains.c") && runtime.GOARCH != "amd64" {
				t.Skip("its assembly is for x86-64")
			}
			app := filepath.Join(openFolder(t), "app")
			build := strings.Fields(test.build)
			if at := slices.Index(build, "OUT"); at >= 0 {
				build[at] = app
			} else {
				build = append(build, "-o", app)
			}
			tool(t, build[0], build[1:]...)
			eachWay(t, append([]string{app}, strings.Fields(test.args)...), func(t *testing.T, stacks []chains.Stack, way chains.Way) {
				test.program.Check(t, stacks, way)
				if needsKernel := !strings.HasSuffix(t.Name(), "/ordinary") && os.Geteuid() == 0; needsKernel && way != chains.FramePointers {
					test.program.CheckKernel(t, stacks)
				}
			})
		})
	}
}

// On loopback, the receiver's work runs as a softirq on the sender's stack.
func TestSoftirqsAreLeftOut(t *testing.T) {
	needs.Root(t)
	app := built(t, "cc", put(t, writableFile(t, "send.c"), []byte(`#include <netinet/in.h>
int main(void) {
	struct sockaddr_in self = {AF_INET, 0, htonl(INADDR_LOOPBACK)};
	int fd = socket(AF_INET, SOCK_DGRAM, 0), size = sizeof self;
	if (bind(fd, (void *)&self, size) || getsockname(fd, (void *)&self, &size)) return 1;
	for (int i = 0; i < 100000; i++) sendto(fd, "", 1, 0, (void *)&self, size);
}`)))
	path := writableFile(t, "trace")
	succeed(t, phased("record", "-o", path, fastRate, "--", app))
	sends, landed := false, regexp.MustCompile("net_rx_action|udp_rcv|softirq")
	for _, s := range chains.Read(t, path) {
		if sends = sends || strings.Contains(s.String(), "udp_sendmsg"); landed.MatchString(s.String()) {
			t.Fatal(s)
		}
	}
	if !sends && kernel.ReadFile("/proc/kallsyms") != nil {
		t.Error("no stack shows the sending")
	}
}
