//go:build vm

package vm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"phased/test/needs"
)

// home is the suite of the guests' own packages. Its kernel gets every test, and the others get
// those whose result depends most on the kernel.
const (
	home        = "bookworm"
	kernelTests = "^TestKernel"
)

var suites = []string{"bullseye", home, "trixie", "trixie-backports"}

func TestGuests(t *testing.T) {
	needs.Program(t, "qemu-system-x86_64")
	cache := os.Getenv("VM_CACHE")
	if cache == "" {
		needs.Missing(t, "needs what `make test-vm` builds")
	}
	payload := buildPayload(t, cache)
	for _, suite := range suites {
		t.Run(suite, func(t *testing.T) {
			kernel := kernelOf(t, suite)
			tests := kernelTests
			if suite == home {
				tests = "."
			}
			run(t, "cp", kernel+".overlay", payload+"/overlay.ko")
			boot(t, kernel, filepath.Join(cache, "root.img"), payload, cmp.Or(os.Getenv("VM_TESTS"), tests))
		})
	}
}

// buildPayload returns a folder with the guests' tests, and the packages and targets that they use.
func buildPayload(t *testing.T, cache string) string {
	dir := t.TempDir()
	run(t, "go", "test", "-c", "-trimpath", "-tags", "vm", "-o", dir+"/guest.test", "./guest")
	run(t, "go", "build", "-trimpath", "-o", dir, "phased/test/workload", "../chains/testdata/go")
	run(t, needs.Program(t, "cc"), "-O2", "-static", "-pthread", "-o", dir+"/pileup", "../../cmd/phased/testdata/pileup.c")
	run(t, needs.Program(t, "javac"), "--release", "17", "-d", dir, "../runtimes/testdata/Chains.java")
	run(t, "cp", "../runtimes/testdata/orders.py", "../runtimes/testdata/chains.js", "guest/testdata/node.sh",
		cache+"/released.deb", cache+"/released.rpm", dir)
	run(t, "sh", "-ec", `for format in deb rpm tar.gz; do cp ../../dist/phased_*_amd64.$format "$0/phased.$format"; done`, dir)
	run(t, "./container.sh", "phased", dir+"/image.tar", "--file", "../../configs/Containerfile", "../..")
	return dir
}

// TestBareGuests needs only the kernels, and takes about a minute for each.
func TestBareGuests(t *testing.T) {
	for _, name := range append(suites, "arm64") {
		t.Run(name, func(t *testing.T) {
			arch, qemu, console := "amd64", "qemu-system-x86_64", "ttyS0"
			machine := []string{"-accel", accelerator(), "-cpu", "Nehalem"}
			if name == "arm64" {
				arch, qemu, console, machine = "arm64", "qemu-system-aarch64", "ttyAMA0", []string{"-machine", "virt", "-cpu", "cortex-a72"}
			}
			qemu, kernel := needs.Program(t, qemu), kernelOf(t, name)
			cpio, dir := needs.Program(t, "cpio"), t.TempDir()
			t.Setenv("GOARCH", arch)
			t.Setenv("CGO_ENABLED", "0")
			run(t, "go", "build", "-trimpath", "-o", dir, "phased/cmd/phased", "phased/test/workload", "../chains/testdata/go")
			run(t, needs.Program(t, "clang"), "--target="+strings.TrimPrefix(filepath.Base(qemu), "qemu-system-")+"-linux-gnu", "-fuse-ld=lld", "-O1",
				"-DMICROSECONDS=1500000", "-nostdlib", "-static", "-fomit-frame-pointer", "-fasynchronous-unwind-tables", "-fno-optimize-sibling-calls",
				"-o", dir+"/freestanding", "../chains/testdata/freestanding.c")
			run(t, "go", "test", "-c", "-trimpath", "-tags", "vm", "-o", dir+"/init", "./bare")
			run(t, "sh", "-c", `cd "$1" && printf '%s\n' init phased workload go freestanding | "$0" --create --format newc --file initrd`, cpio, dir)
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
			defer cancel()
			out, err := exec.CommandContext(ctx, qemu, append(machine, "-smp", "2", "-m", "1024", "-nodefaults", "-display", "none", "-no-reboot",
				"-serial", "stdio", "-append", "console="+console+" quiet panic=-1 mitigations=off VM_TESTS="+os.Getenv("VM_TESTS"), "-kernel", kernel, "-initrd", dir+"/initrd")...).CombinedOutput()
			if err != nil || !strings.Contains("\n"+string(out), "\nPASS\r\n") {
				t.Fatalf("the guest's tests did not pass (qemu: %v); its console:\n%s", err, out)
			}
		})
	}
}

func kernelOf(t *testing.T, name string) string {
	kernel := filepath.Join(os.Getenv("VM_CACHE"), "vmlinuz-"+name)
	if _, err := os.Stat(kernel); err != nil && name == home {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("the mirror has no kernel of this suite")
	}
	return kernel
}

// /dev/kvm can open and still not run a kernel, so it is used only when asked for. With a thread for
// each emulated CPU, kernels have died on an int3 that they had already patched away.
func accelerator() string { return cmp.Or(os.Getenv("VM_ACCEL"), "tcg,thread=single") }

// boot runs some tests in a guest that has no network, on a copy of the image.
func boot(t *testing.T, kernel, image, payload, tests string) {
	script := fmt.Sprintf("uname -sr; dpkg --install phased.deb >/dev/null && ./guest.test -test.v -test.timeout 55m -test.run '%s'\n", tests)
	if err := os.WriteFile(payload+"/run", []byte(script), 0o644); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	run(t, "tar", "-cf", dir+"/payload.tar", "-C", payload, "--owner=0", "--group=0", "--mode=a+rX", ".")
	// A second disk would race with this one for its name.
	run(t, "cp", "--sparse=always", image, dir+"/disk")
	run(t, "debugfs", "-w", "-R", "write "+dir+"/payload.tar payload.tar", dir+"/disk")

	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", "-accel", accelerator(),
		"-nodefaults", "-display", "none", "-no-reboot", "-m", "3072", "-smp", "3", "-cpu", "Nehalem",
		"-kernel", kernel, "-append", "root=/dev/nvme0n1 rootwait rw console=ttyS0 panic=-1 quiet mitigations=off systemd.unit=guest.service phased.guest",
		"-drive", "if=none,id=root,format=raw,cache=unsafe,file="+dir+"/disk", "-device", "nvme,serial=root,drive=root",
		"-serial", "file:"+dir+"/console", "-chardev", "stdio,id=results,logfile="+dir+"/results", "-serial", "chardev:results")
	qemu.Stdout, qemu.Stderr = t.Output(), t.Output()
	err := qemu.Run()
	results, _ := os.ReadFile(dir + "/results")
	if err != nil || !strings.Contains(string(results), "\nPASS\r\n") {
		console, _ := os.ReadFile(dir + "/console")
		t.Fatalf("the guest's tests did not pass (qemu: %v); its console:\n%s", err, console)
	}
}

func run(t *testing.T, name string, args ...string) {
	t.Helper()
	if out, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
}
