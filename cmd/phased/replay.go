package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"phased/detector"
	"phased/internal/observer"
	"phased/internal/profile"
	"phased/internal/trace"
)

func newReplay() *cobra.Command {
	var detection detectorFlags
	var output outputFlags
	var text string
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Report the phases of a saved profile",
		RunE: func(cmd *cobra.Command, args []string) error {
			if text != "" {
				settings, err := detection.over(observer.Defaults())
				if err != nil {
					return err
				}
				line, err := detector.Brackets(text, settings.Paper)
				fmt.Println(line)
				return err
			}
			ctx, cancel := context.WithCancelCause(context.Background())
			defer cancel(nil)
			out, err := output.open(os.Stdout, false, cancel)
			if err != nil {
				return err
			}
			f, err := os.Open(args[0])
			if err != nil {
				return err
			}
			err = trace.Read(f, func(c trace.Context) (profile.Sink, error) {
				settings := observer.Defaults()
				_ = json.Unmarshal(c.Settings, &settings)
				settings, err := detection.over(settings)
				return observer.New(settings, out.send), err
			}, warn)
			return errors.Join(err, out.close(), failure(ctx))
		},
	}
	cmd.Flags().StringVar(&text, "string", "", "")
	detection.register(cmd)
	output.register(cmd)
	return cmd
}
