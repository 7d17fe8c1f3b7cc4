package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/punctual/punctual/engine/durable"
)

// change is what cancel and revive print for each key with --json.
type change struct {
	Key    string `json:"key"`
	Result string `json:"result"`
}

const absent = "absent"

// changeEach applies one change to each key, and prints the results. It fails
// at the end if any key had no timer to change.
func (o *options) changeEach(cmd *cobra.Command, keys []string, apply func(key string) (result, text string, err error)) error {
	missing := 0
	for _, key := range keys {
		result, text, err := apply(key)
		if err == nil {
			err = o.print(cmd, change{key, result}, fmt.Sprintf(text, word(key)))
		}
		if err != nil {
			return err
		}
		if result == absent {
			missing++
		}
	}
	if missing > 0 {
		return fmt.Errorf("nothing to %s for %d of %d keys, in the queue %q", cmd.Name(), missing, len(keys), o.queue)
	}
	return nil
}

func (o *options) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel KEY...",
		Short: "Remove timers or series, in any state",
		Long: `Remove timers or series, in any state.

It says of each whether an attempt had begun. The exit status is 1 if a key has
no timer, which may mean that its timer has run.`,
		Example: "  punctual-durable cancel order:42 order:43",
		Args:    arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, keys []string) error {
			if err := checkKeys(keys); err != nil {
				return err
			}
			return o.withQueue(cmd, mustExist, func(ctx context.Context, q *queue) error {
				return o.changeEach(cmd, keys, func(key string) (string, string, error) {
					switch result, err := q.Cancel(ctx, key); result {
					case durable.Applied:
						return "applied", "cancelled %s", err
					case durable.Started:
						return "started", "cancelled %s, but an attempt had begun", err
					default:
						return absent, "no timer %s; it may have run", err
					}
				})
			})
		},
	}
}

func (o *options) reviveCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "revive (KEY... | --all)",
		Short: "Make dead timers due now, with all their attempts",
		Long: `Make dead timers due now, with all their attempts.

A timer is dead once its last attempt has failed. The exit status is 1 if a key
has no dead timer.`,
		Example: `  punctual-durable list --state dead
  punctual-durable revive order:42
  punctual-durable revive --all`,
		RunE: func(cmd *cobra.Command, keys []string) error {
			if all == (len(keys) > 0) {
				return errors.New("revive needs either keys or --all")
			}
			if err := checkKeys(keys); err != nil {
				return err
			}
			return o.withQueue(cmd, mustExist, func(ctx context.Context, q *queue) error {
				revive := func(key string) (string, string, error) {
					if revived, err := q.Revive(ctx, key); !revived {
						return absent, "no dead timer %s", err
					}
					return "revived", "revived %s", nil
				}
				if all {
					for t, err := range q.All(ctx, durable.Dead) {
						if err != nil {
							return err
						}
						keys = append(keys, t.Key)
					}
				}
				if len(keys) == 0 {
					o.remark(cmd, "no dead timers")
				}
				return o.changeEach(cmd, keys, revive)
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "revive every dead timer of the queue")
	return cmd
}
