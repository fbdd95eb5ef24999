package main

import (
	"cmp"
	"io"
	"os"

	"github.com/spf13/cobra"

	"phased/internal/analysis"
	"phased/internal/output"
	"phased/internal/output/outfile"
	"phased/internal/session"
)

func newExport() *cobra.Command {
	var flags analysisFlags
	var format, path, object string
	var phase int
	var waits, force bool
	cmd := &cobra.Command{
		Use:   "export (FILE | --target NAME) --format FORMAT [-o FILE]",
		Short: "Write a profile for another tool",
		Long: `Export writes a profile, or one phase of it, for another tool:

  pprof     call stacks, with the phase and the thread as labels
  folded    a line for each call stack, for flame graphs
  perfetto  phases as slices on a timeline
  bolt      the pre-aggregated branch profile, for perf2bolt -pa
  branches  a line of JSON for each branch, with how often it went each way
  words     the paper's 32-bit words, with their methods in FILE.methods
  trace     phased's own format, to keep, send or compare a cut of a profile`,
		Example: `  phased export app.trace --format pprof -o app.pprof && go tool pprof -tags app.pprof
  phased export perf.data --format folded | flamegraph.pl > app.svg
  phased export app.trace --format bolt --phase 2 -o app.preagg
  sudo phased export --target cache --since 03:00 --until 03:10 --format trace -o night.trace`,
		RunE: func(cmd *cobra.Command, args []string) error {
			from, err := flags.reading.path(args)
			switch {
			case err != nil:
				return err
			case format == "":
				return misusef("for which tool? Give --format pprof, folded, perfetto, bolt, branches, words or trace")
			case format == "words" && !hasRoomBeside(path):
				return misusef("words come with a second file of methods: give -o FILE")
			case format == "pprof" && path == "" && output.IsTerminal(os.Stdout):
				return misusef("a pprof profile is not text: give -o FILE")
			case format != "bolt" && object != "":
				return misusef("--object is for --format bolt: leave it out")
			case waits && format != "folded" && format != "pprof":
				return misusef("--waits is for --format folded or pprof: leave it out")
			case force && format != "trace":
				return misusef("--force is for --format trace: leave it out")
			case format == "trace" && cmd.Flags().Changed("phase"):
				return misusef("a trace is cut by time, not by phase: give --since and --until in place of --phase")
			case format == "trace":
				return saveTrace(&flags, from, cmp.Or(path, "-"), force)
			}
			var phases []int
			if cmd.Flags().Changed("phase") {
				phases = []int{phase}
			} else if format == "folded" {
				return foldAll(&flags, from, cmp.Or(path, "-"), waits)
			}
			a, err := flags.open(from, phases...)
			if err != nil {
				return err
			}
			defer a.Close()
			if phases == nil {
				phases = append([]int{0}, a.Timeline.IDs()...)
			}
			paths := []string{cmp.Or(path, "-")}
			if format == "words" {
				paths = append(paths, path+".methods")
			}
			return output.WriteResults(paths, func(files []io.Writer) error { return a.Export(files, format, object, waits, phases) })
		},
	}
	choice(cmd, &format, "format", "the tool's format", "pprof", "folded", "perfetto", "bolt", "branches", "words", "trace")
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to this `file`")
	cmd.Flags().IntVar(&phase, "phase", 0, "export only the phase with this `id`")
	cmd.Flags().BoolVar(&waits, "waits", false, "folded, pprof: give the stacks of waiting threads in place of running ones")
	cmd.Flags().StringVar(&object, "object", "", "bolt: the `name` of the program or library; by default, the program")
	cmd.Flags().BoolVar(&force, "force", false, "trace: replace the file if it exists")
	flags.register(cmd)
	flags.reading.history.register(cmd)
	return cmd
}

func saveTrace(flags *analysisFlags, from, to string, force bool) error {
	if err := flags.reading.check(from); err != nil {
		return err
	}
	return analysis.SaveTrace(session.TraceFile{Path: to, Force: force}, from, flags.reading.Options, flags.detection.adjustments())
}

func foldAll(flags *analysisFlags, from, to string, waits bool) error {
	if err := flags.reading.check(from); err != nil {
		return err
	}
	return output.WriteResult(to, func(w io.Writer) error {
		return analysis.Fold(w, from, waits, flags.reading.Options, flags.detection.adjustments())
	})
}

// hasRoomBeside reports whether a second file can go beside path. Beside a descriptor or a device,
// it would land in /dev.
func hasRoomBeside(path string) bool {
	_, isDescriptor := outfile.Descriptor(path)
	info, err := os.Stat(path)
	return path != "" && !isDescriptor && (err != nil || info.Mode()&os.ModeDevice == 0)
}
