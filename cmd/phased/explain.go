package main

import (
	"strconv"

	"github.com/spf13/cobra"
)

func newExplain() *cobra.Command {
	var (
		flags  analysisFlags
		result resultFlags
		phase  int
		diff   bool
	)
	cmd := &cobra.Command{
		Use:   "explain (FILE | --target NAME) [--diff A B]",
		Short: "Say what each phase of a profile runs",
		Long: `Explain gives each phase's share of time, visits, resources, threads, hot functions and call
tree, and its hot loops as trace trees. With --diff it says how phase B differs from phase A.`,
		Example: `  phased explain redis.trace
  sudo phased explain --target cache --since -10m
  phased explain redis.trace --diff 1 3`,
		RunE: func(cmd *cobra.Command, args []string) error {
			var ids []int
			if diff {
				if args, ids = takeNumbers(args); len(ids) != 2 {
					return misusef("--diff compares two phases: give their ids, as in --diff 1 3")
				}
			} else if cmd.Flags().Changed("phase") {
				ids = []int{phase}
			}
			from, err := flags.reading.path(args)
			if err != nil {
				return err
			}
			a, err := flags.open(from, ids...)
			if err != nil {
				return err
			}
			defer a.Close()
			x, err := a.Explainer()
			switch {
			case err != nil:
				return err
			case diff:
				return result.print(x.Diff(ids[0], ids[1]))
			case ids == nil:
				ids = a.Timeline.IDs()
			}
			return result.print(x.Explain(ids))
		},
	}
	cmd.Flags().BoolVar(&diff, "diff", false, "compare the two phases whose ids follow")
	cmd.Flags().IntVar(&phase, "phase", 0, "explain only the phase with this `id`")
	cmd.MarkFlagsMutuallyExclusive("diff", "phase")
	flags.register(cmd)
	flags.reading.history.register(cmd)
	result.register(cmd)
	return cmd
}

// takeNumbers separates the arguments that are numbers from the rest.
func takeNumbers(args []string) (rest []string, numbers []int) {
	for _, arg := range args {
		if number, err := strconv.Atoi(arg); err == nil {
			numbers = append(numbers, number)
		} else {
			rest = append(rest, arg)
		}
	}
	return rest, numbers
}
