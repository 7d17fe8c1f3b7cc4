package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/punctual/punctual/bench/internal/doctor"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Show what this machine offers timers, and which options suit it",
		Long: `Show what this machine offers timers, and which options suit it.

It measures the lateness and the CPU of the engine and of time, which takes about
six seconds. Run it where your program runs: in the same container, under the
same limits.`,
		Example:           "  punctual doctor",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings, err := doctor.Examine(cmd.Context())
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), findings)
			}
			return failed(err)
		},
	}
}
