// Durable measures engine/durable on SQLite and, if PostgreSQL's server programs
// are installed, on a private PostgreSQL beside River. scripts/bench-durable
// builds and runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/punctual/punctual/bench/internal/record"
	"github.com/punctual/punctual/bench/internal/report"
	"github.com/punctual/punctual/internal/spelling"
)

const usage = `Measure durable timers on SQLite, and on PostgreSQL beside River.

usage: scripts/bench-durable [--publish[=MACHINE]] [FLAG...]

  scripts/bench-durable --run 'set|cancel' --count 1
  scripts/bench-durable --run lateness --rate 5k --peers punctual-postgres,river-tuned

The databases go in the temporary folder, so TMPDIR chooses the disk.
Exit status: 0 done; 1 a timer was lost, doubled or early, or a run broke off; 2 bad input.

`

func main() {
	sampler.Serve(takeSample)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	p, err := parse(args, stdout)
	if errors.Is(err, pflag.ErrHelp) {
		return 0
	}
	if err != nil {
		fmt.Fprintln(stderr, "bench-durable:", err)
		return 2
	}
	results, err := p.run(ctx, stderr)
	if len(results.Rows) > 0 {
		err = errors.Join(err, save(p.output, results), report.Write(stdout, report.Text, report.Run{File: results}))
	}
	if !results.Sound() {
		err = errors.Join(err, errors.New("a timer was lost, doubled or early"))
	}
	if err != nil {
		fmt.Fprintln(stderr, "bench-durable:", err)
		return 1
	}
	return 0
}

// parse turns the command line into a plan, and makes its folders.
func parse(args []string, help io.Writer) (plan, error) {
	p, size := plan{seed: 1}, fullSize
	var pattern, peers string
	flags := pflag.NewFlagSet("bench-durable", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() { fmt.Fprint(help, usage, flags.FlagUsages()) }
	count := func(name, about string, dst *int, least, most int) {
		flags.Func(name, about, func(text string) (err error) {
			if *dst, err = spelling.ParseCount(text); err == nil && (*dst < least || *dst > most) {
				err = fmt.Errorf("it is out of range; write a number from %d to %d", least, most)
			}
			return err
		})
	}
	flags.StringVar(&pattern, "run", "", "only the rows whose names match this `REGEXP`")
	flags.StringVar(&peers, "peers", "", "only the peers in this `LIST`: "+strings.Join(allPeers, ", "))
	count("count", "`N` repetitions of each row (default: 1 to 3, by its length)", &p.count, 1, 100)
	count("rate", "`N` timers a second in the rows of lateness (default 1k)", &size.Rate, 1, 100_000)
	count("callers", "`N` concurrent callers (default 64)", &size.Callers, 2, 1024)
	count("burst", "`N` timers due at once, or set at once (default 50k)", &size.Burst, 10, 100_000)
	count("pending", "`N` timers in the largest tables (default 1M)", &size.Pending, 100, 20_000_000)
	flags.Uint64Var(&p.seed, "seed", p.seed, "seed of the random deadlines")
	flags.StringVar(&p.profile, "profile", "", "write each process's profiles into this `DIR`")
	flags.StringVar(&p.output, "output", filepath.Join("out", "durable"), "write results.json, summary.md and report.html into this `DIR`")
	if err := flags.Parse(args); err != nil {
		return p, err
	}
	if flags.NArg() > 0 {
		return p, fmt.Errorf("it takes only flags, but got %q; write a list without spaces, or quote it", flags.Arg(0))
	}
	p.size = size
	if err := p.choose(pattern, spelling.SplitList(peers)); err != nil {
		return p, err
	}
	if p.profile != "" {
		if err := os.MkdirAll(p.profile, 0o755); err != nil {
			return p, fmt.Errorf("--profile: %w", err)
		}
	}
	if err := os.MkdirAll(p.output, 0o755); err != nil {
		return p, fmt.Errorf("--output: %w", err)
	}
	return p, nil
}

// choose keeps the rows that match pattern, with those of their peers that are
// named. No names stand for all.
func (p *plan) choose(pattern string, peers []string) error {
	match, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return fmt.Errorf("--run: %w; write a regular expression such as 'set|burst'", err)
	}
	for _, name := range peers {
		if !slices.Contains(allPeers, name) {
			return fmt.Errorf("--peers: there is no peer %q; write some of %s", name, strings.Join(allPeers, ", "))
		}
	}
	var ids []string
	for _, r := range catalog(p.size) {
		ids = append(ids, r.id)
		if len(peers) > 0 {
			r.peers = slices.DeleteFunc(slices.Clone(r.peers), func(name string) bool { return !slices.Contains(peers, name) })
		}
		if match.MatchString(r.id) && len(r.peers) > 0 {
			p.rows = append(p.rows, r)
		}
	}
	if len(p.rows) == 0 {
		return fmt.Errorf("--run and --peers leave no row; the rows are %s", strings.Join(ids, ", "))
	}
	return nil
}

func save(dir string, results *record.File) error {
	run := report.Run{File: results}
	return errors.Join(
		record.Write(filepath.Join(dir, "results.json"), results),
		report.Save(filepath.Join(dir, "summary.md"), report.Markdown, run),
		report.Save(filepath.Join(dir, "report.html"), report.HTML, run),
	)
}
