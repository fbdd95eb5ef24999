// Package smalldisk gives a test a file system of its own, which it can fill or make read-only.
package smalldisk

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"testing"

	"phased/test/needs"
)

// A Disk is a tmpfs in the mount namespace of a shell, which nothing else on the machine can see.
type Disk struct {
	Path string

	t        testing.TB
	commands io.Writer
	answers  *bufio.Scanner
}

// New mounts a disk until the test ends.
func New(t testing.TB) *Disk {
	t.Helper()
	needs.Root(t)
	shell := exec.Command(needs.Program(t, "unshare"), "--mount", "sh", "-s", t.TempDir())
	commands, _ := shell.StdinPipe() // Start fails too, if these do
	answers, _ := shell.StdoutPipe()
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = commands.Close(), shell.Wait() })
	d := &Disk{Path: fmt.Sprintf("/proc/%d/cwd", shell.Process.Pid), t: t, commands: commands, answers: bufio.NewScanner(answers)}
	d.do(`mount -t tmpfs -o size=256k small "$1" && cd "$1"`)
	return d
}

// Fill uses up all free space.
func (d *Disk) Fill() { d.do("! cat /dev/zero >> filler") }

// Empty frees what Fill took.
func (d *Disk) Empty() { d.do("rm filler") }

// Remount takes "ro" or "rw".
func (d *Disk) Remount(mode string) { d.do(`mount -o remount,` + mode + ` "$1"`) }

func (d *Disk) do(command string) {
	d.t.Helper()
	_, err := fmt.Fprintln(d.commands, command+"; echo $?")
	if err != nil || !d.answers.Scan() || d.answers.Text() != "0" {
		d.t.Fatalf("%s gave %q, %v", command, d.answers.Text(), err)
	}
}
