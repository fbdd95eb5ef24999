package main

import (
	"encoding/json"
	"io"
	"os"

	"github.com/spf13/cobra"

	"phased/internal/output"
)

func registerFormat(cmd *cobra.Command, d *output.Destination, others ...output.Format) {
	choice(cmd, &d.Format, "format", "by default, text on a terminal and json elsewhere", append([]output.Format{output.Text, output.JSON}, others...)...)
}

func registerDestination(cmd *cobra.Command, d *output.Destination, standard *os.File) {
	d.Standard = standard
	registerFormat(cmd, d)
	cmd.Flags().StringVarP(&d.File, "output", "o", "", "append the events to this `file`")
}

func registerSocket(cmd *cobra.Command, d *output.Destination) {
	cmd.Flags().StringVar(&d.Socket, "socket", "", "serve the events as JSON on a Unix socket at this `path`")
}

// resultFlags say where the result of studying a profile goes, and in what form.
type resultFlags struct{ output.Destination }

func (f *resultFlags) register(cmd *cobra.Command, otherFormats ...output.Format) {
	registerFormat(cmd, &f.Destination, otherFormats...)
	cmd.Flags().StringVarP(&f.File, "output", "o", "", "write to this `file`")
}

// print writes a result as text or as JSON.
func (f *resultFlags) print(result interface{ Print(io.Writer) error }) error {
	format := f.FormatFor(nil)
	if f.File == "" {
		format = f.FormatFor(os.Stdout)
	}
	return output.WriteResult(f.File, func(w io.Writer) error {
		if format == output.Text {
			return result.Print(w)
		}
		return json.NewEncoder(w).Encode(result)
	})
}
