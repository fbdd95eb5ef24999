package main

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"phased/daemon"
	"phased/event"
	"phased/internal/output"
)

func newDaemon() *cobra.Command {
	var path string
	var checkOnly bool
	cmd := &cobra.Command{
		Use:   "daemon [--config FILE]",
		Short: "Watch the targets of a configuration file, as a service",
		Long: `Daemon watches the targets of a configuration file as they start, stop and restart. It sends
their events to a log, a socket, metrics and tuning rules. SIGHUP reloads the file.
Flags override PHASED_* variables, which override the file.`,
		Example: `  phased daemon --config phased.yaml --check
  sudo phased daemon --config phased.yaml --dry-run`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reload := make(chan os.Signal, 1)
			signal.Notify(reload, syscall.SIGHUP)
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the rules must go on if the log's reader exits
			load := func() (*daemon.Config, error) { return daemon.Load(path, cmd.Flags()) }
			config, err := load()
			if err != nil {
				return err
			}
			if file, err := os.Stat(path); err == nil {
				output.Claim("the configuration", file)
			}
			if config.Log != "" {
				if err := output.CheckUnclaimed(config.Log); err != nil {
					return fmt.Errorf("log: %w", err)
				}
			}
			if checkOnly {
				warn(daemon.Faults(config.Warnings))
				_, err := fmt.Printf("%s is valid: %s, %s\n", event.Printable(path), plural(len(config.Targets), "target"), plural(len(config.Rules), "rule"))
				return err
			}
			ctx, stop := untilSignal(syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			refuseSecondSignal()
			return daemon.Run(ctx, config, reload, load, warn)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&path, "config", "c", defaultConfig(), "the configuration `file`")
	flags.BoolVar(&checkOnly, "check", false, "check the configuration, and exit")
	flags.Bool("dry-run", false, "log the commands of rules, and do not run them")
	for name, usage := range map[string]string{
		"socket":       "serve events on a Unix socket at this `path`",
		"socket-group": "let this `group` use the socket",
		"state-dir":    "keep known phases in this `folder`",
		"history":      "keep a history of this `size`, such as 500MB, in the state folder",
		"log":          "append events to this `file`, and not to standard output",
		"metrics":      "serve metrics at this `address`, such as 127.0.0.1:9477",
		"source":       "where branches come from: `auto`, lbr, lookahead or site",
		"overhead":     "the cost to allow for all targets together, as a `percent` of one core",
	} {
		flags.String(name, daemon.Defaults[strings.ReplaceAll(name, "-", "_")], usage)
	}
	return cmd
}

func defaultConfig() string { return cmp.Or(os.Getenv("PHASED_CONFIG"), daemon.DefaultConfig) }

func plural(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}
