//go:build manual

package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// With this tag the program only writes its man pages, so that a release need not carry the
// libraries that format them:
//
//	go run -tags manual ./cmd/phased DIR
func init() {
	if len(os.Args) != 2 {
		cobra.CheckErr("give the directory for the man pages")
	}
	root := newRoot()
	root.DisableAutoGenTag = true
	root.InitDefaultCompletionCmd()
	header := &doc.GenManHeader{Section: "1", Source: "phased " + root.Version, Manual: "phased manual"}
	cobra.CheckErr(doc.GenManTree(root, header, os.Args[1]))
	os.Exit(0)
}
