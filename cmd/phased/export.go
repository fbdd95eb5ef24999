package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"phased/internal/analysis/export"
	"phased/internal/output"
	"phased/internal/output/outfile"
)

type exporter struct {
	analysis
	format, output, object string
	phase                  int
}

func newExport() *cobra.Command {
	x := new(exporter)
	cmd := &cobra.Command{
		Use:   "export FILE --format FORMAT [-o FILE]",
		Short: "Write a profile for another tool",
		Long: `Export writes a profile, or one phase of it, for another tool:

  pprof     samples, with the phase as a label
  perfetto  phases as slices on a timeline
  bolt      the pre-aggregated branch profile, for perf2bolt -pa
  branches  a line of JSON for each branch, with how often it went each way
  words     the paper's 32-bit words, with their methods in FILE.methods`,
		Example: `  phased export app.trace --format pprof -o app.pprof && go tool pprof -tags app.pprof
  phased export app.trace --format bolt --phase 2 -o app.preagg`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case x.format == "":
				return misusef("for which tool? Give --format pprof, perfetto, bolt, branches or words")
			case x.format == "words" && !hasRoomBeside(x.output):
				return misusef("words come with a second file of methods: give -o FILE")
			case x.format == "pprof" && x.output == "" && output.IsTerminal(os.Stdout):
				return misusef("a pprof profile is not text: give -o FILE")
			case x.format != "bolt" && x.object != "":
				return misusef("--object is for --format bolt: leave it out")
			}
			if err := x.open(args[0]); err != nil {
				return err
			}
			defer x.close()
			phases := append([]int{0}, x.timeline.IDs()...)
			if cmd.Flags().Changed("phase") {
				if phases = []int{x.phase}; x.checkPhases(x.phase) != nil {
					return x.checkPhases(x.phase)
				}
			}
			if x.format == "words" {
				return output.WriteResults([]string{x.output, x.output + ".methods"}, func(w []io.Writer) error { return x.writeWords(w[0], w[1], phases) })
			}
			return output.WriteResult(x.output, func(w io.Writer) error { return x.write(w, phases) })
		},
	}
	choice(cmd, &x.format, "format", "the tool's format", "pprof", "perfetto", "bolt", "branches", "words")
	cmd.Flags().StringVarP(&x.output, "output", "o", "", "write to this `file`")
	cmd.Flags().IntVar(&x.phase, "phase", 0, "export only the phase with this `id`")
	cmd.Flags().StringVar(&x.object, "object", "", "bolt: the `name` of the program or library; by default, the program")
	x.register(cmd)
	return cmd
}

// hasRoomBeside is false of descriptors and devices, beside which a second file would land in /dev.
func hasRoomBeside(path string) bool {
	_, isDescriptor := outfile.Descriptor(path)
	info, err := os.Stat(path)
	return path != "" && !isDescriptor && (err != nil || info.Mode()&os.ModeDevice == 0)
}

func (x *exporter) writeWords(w, methods io.Writer, phases []int) error {
	words := export.NewWords(w, x.timeline, phases)
	if err := errors.Join(x.profile.Play(context.Background(), words), words.Err()); err != nil {
		return err
	}
	return words.WriteMethods(methods)
}

func (x *exporter) write(w io.Writer, phases []int) error {
	if x.format == "perfetto" {
		return export.Perfetto(w, x.timeline, phases)
	}
	d, err := x.digest(x.format != "pprof")
	switch {
	case err != nil:
		return err
	case x.format == "pprof":
		return export.Pprof(w, d.Digest, phases)
	case x.format == "bolt":
		return export.Bolt(w, d.Digest, d.Sum(phases), x.files, x.object, warn)
	}
	return export.Branches(w, d.Digest, d.Sum(phases))
}
