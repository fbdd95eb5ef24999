package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// cgroups are siblings under a new parent, in whichever hierarchy has the cpu controller.
type cgroups struct {
	parent string
	names  []string
	v1     bool
}

func newCgroups(names ...string) (*cgroups, error) {
	c, root := &cgroups{names: names}, "/sys/fs/cgroup"
	if _, err := os.Stat(root + "/cpu/cpu.shares"); err == nil {
		c.v1, root = true, root+"/cpu"
	}
	c.parent = filepath.Join(root, fmt.Sprint("phased-closed-loop-", os.Getpid()))
	err := os.Mkdir(c.parent, 0o755)
	if err == nil && !c.v1 {
		err = os.WriteFile(filepath.Join(c.parent, "cgroup.subtree_control"), []byte("+cpu"), 0)
	}
	for _, name := range names {
		if err == nil {
			err = os.Mkdir(filepath.Join(c.parent, name), 0o755)
		}
	}
	if err != nil {
		_ = c.remove() // some were never made
		return nil, fmt.Errorf("%w: run as root, with the cpu controller enabled in %s", err, root)
	}
	return c, nil
}

func (c *cgroups) weightFile(name string) string {
	if c.v1 {
		return filepath.Join(c.parent, name, "cpu.shares")
	}
	return filepath.Join(c.parent, name, "cpu.weight")
}

// scale returns what the weight file takes for a weight.
func (c *cgroups) scale(weight int) int {
	if c.v1 {
		return weight * 1024 / 100
	}
	return weight
}

// place moves a process to a cgroup, and sets that cgroup's weight.
func (c *cgroups) place(pid int, name string, weight int) error {
	return errors.Join(
		os.WriteFile(filepath.Join(c.parent, name, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0),
		os.WriteFile(c.weightFile(name), []byte(strconv.Itoa(c.scale(weight))), 0),
	)
}

func (c *cgroups) remove() (err error) {
	for _, name := range c.names {
		err = errors.Join(err, os.Remove(filepath.Join(c.parent, name)))
	}
	return errors.Join(err, os.Remove(c.parent))
}
