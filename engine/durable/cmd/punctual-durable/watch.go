package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/punctual/punctual/internal/spelling"
)

func (o *options) watchCommand() *cobra.Command {
	var count int
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Print each timer as a line of JSON when it is due, and remove it",
		Long: `Print each timer as a line of JSON when it is due, and remove it.

watch is a worker: a timer that it prints is done, and no other worker of the
queue gets it. To look without taking, use list. Timers that came due while
nothing watched are printed at once. Ctrl-C ends it.`,
		Example: `  punctual-durable watch
  punctual-durable watch --count 1 | jq -r .key`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.withQueue(cmd, create, func(ctx context.Context, q *queue) error { return watch(ctx, cmd, q, count) })
		},
	}
	cmd.Flags().Func("count", "exit after `N` timers", func(text string) (err error) {
		if count, err = spelling.ParseCount(text); err == nil && count == 0 {
			err = errors.New("write 1 or more, or leave the flag out to watch for ever")
		}
		return err
	})
	return cmd
}

// watch prints count timers, or any number if count is 0.
func watch(ctx context.Context, cmd *cobra.Command, q *queue, count int) error {
	// A closed pipe would kill the process, and leave its timer to wait out a lease.
	pipe := make(chan os.Signal, 1)
	signal.Notify(pipe, syscall.SIGPIPE)
	defer signal.Stop(pipe)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var errWrite error // the queue has one worker, so handlers never overlap
	printed := 0
	err := q.Run(ctx, func(attempt context.Context, t timer) error {
		if errWrite == nil && (count == 0 || printed < count) {
			if errWrite = printJSON(cmd.OutOrStdout(), lineOf(t)); errWrite == nil {
				if printed++; printed == count {
					stop()
				}
				return nil
			}
		}
		// An attempt that fails once Run has ended its context is not held against the timer.
		stop()
		<-attempt.Done()
		return cmp.Or(errWrite, attempt.Err())
	})
	if errWrite != nil {
		return fmt.Errorf("a timer could not be printed, and stays in the store: %w", errWrite)
	}
	return err
}
