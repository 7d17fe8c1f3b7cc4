package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/punctual/punctual/engine/durable"
	"github.com/punctual/punctual/engine/durable/sqlite"
	"github.com/punctual/punctual/engine/retry"
	"github.com/punctual/punctual/internal/pgtest"
)

const asCommand = "PUNCTUAL_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inEmptyFolder makes the default store a file that does not exist.
func inEmptyFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(storeVariable, "")
}

// run returns all that the command printed, which must have the given words.
func run(t *testing.T, status int, words string, args ...string) string {
	t.Helper()
	var out strings.Builder
	got := execute(t.Context(), args, strings.NewReader("[1, 2]\n"), &out, &out)
	if got != status || !strings.Contains(out.String(), words) {
		t.Fatalf("%q: status %d, and\n%s\nwant status %d, and %q", args, got, &out, status, words)
	}
	return out.String()
}

func startPostgres(t *testing.T) *pgtest.Server {
	server, err := pgtest.Start(pgtest.Options{NoSync: true})
	pgtest.Check(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return server
}

func TestEveryCommand(t *testing.T) {
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			inEmptyFolder(t)
			if kind == "postgres" {
				t.Setenv(storeVariable, startPostgres(t).URL())
			}
			run(t, 2, "punctual", "list")
			run(t, 0, "up to date", "migrate")
			run(t, 0, "no such timers", "list")

			run(t, 0, `{"key":"far","result":"set","due":"2999-01-01T03:00:00Z"}`, "set", "far", "--at", "2999-01-01 12:00", "--zone", "Asia/Tokyo", "--json")
			run(t, 0, `"result":"kept","due":"2999`, "set", "far", "--in", "1s", "--if-absent", "--json")
			run(t, 0, "set hourly, due", "set", "hourly", "--every", "1 hour")
			run(t, 0, `-01-01T00:00:00Z"`, "set", "yearly", "--cron", "0 0 1 1 *", "--json")
			run(t, 0, "set third", "set", "third", "--file", "-", "--in", "0")
			run(t, 0, "set second", "set", "second", "--text", `say "hi"`, "--at", "2001-01-01")
			run(t, 0, "set first", "set", "first", `{"n": 12345678901234567890}`, "--at", "2000-01-01T00:00:00Z")
			run(t, 0, `{"pending":6,"running":0,"retrying":0,"dead":0,"behind_ns":`, "stats", "--json")
			run(t, 0, "pending   0", "stats", "--queue", "other")
			run(t, 0, "[1,2]", "list", "--state", "Pending, dead")

			const first = `{"key":"first","value":{"n":12345678901234567890},"due":"2000-01-01T00:00:00Z","state":"running","attempt":1}` + "\n"
			if got := run(t, 0, "", "watch", "--count", "1"); got != first {
				t.Errorf("watch printed %s, not %s", got, first)
			}
			lines := strings.Split(run(t, 0, "", "watch", "--count", "2"), "\n")
			if len(lines) != 3 || !strings.Contains(lines[0], `"say \"hi\""`) || !strings.Contains(lines[1], `[1,2]`) ||
				!strings.Contains(lines[0], `"attempt":1`) {
				t.Errorf("watch printed %q", lines)
			}

			run(t, 1, "no dead timer far", "revive", "far")
			run(t, 1, `{"key":"first","result":"absent"}`+"\n"+`{"key":"far","result":"applied"}`, "cancel", "first", "far", "--json")
			run(t, 0, "cancelled hourly\ncancelled yearly", "cancel", "hourly", "yearly")
			if got := run(t, 0, "", "list", "--json"); got != "" {
				t.Errorf("timers are left: %s", got)
			}
		})
	}
}

// killAll has a program fail n timers of the default store for good.
func killAll(t *testing.T, n int, why string) {
	store, err := sqlite.Open(t.Context(), defaultStore)
	must(t, err)
	q, err := durable.NewQueue[json.RawMessage](store, "default", durable.Options{Workers: 1})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	must(t, q.Run(ctx, func(context.Context, timer) error {
		if n--; n == 0 {
			stop()
		}
		return retry.Permanent(errors.New(why))
	}))
	must(t, store.Close())
}

func TestRevive(t *testing.T) {
	inEmptyFolder(t)
	for _, key := range []string{"a", "b", "c", "d"} {
		run(t, 0, "", "set", key, "--in", "0")
	}
	killAll(t, 4, "out of stock")
	run(t, 0, `"state":"dead","attempt":1,"last_error":"out of stock"`, "list", "--state", "dead", "--json")
	run(t, 0, "cancelled d, but an attempt had begun", "cancel", "d")
	run(t, 0, "revived b", "revive", "b")
	run(t, 0, "revived a\nrevived c\n", "revive", "--all")
	run(t, 0, "no dead timers", "revive", "--all")
	run(t, 0, `"key":"a"`, "watch", "--count", "3")
}

func TestTextCannotSteerTheTerminal(t *testing.T) {
	inEmptyFolder(t)
	const text = "a\x1b[2J\u009b\u202e\x7f\t\r\n%s\U000e0001z"
	all := run(t, 0, "", "set", text, "--text", text, "--in", "0")
	killAll(t, 1, text)
	table := run(t, 0, `"a\x1b[2J\u009b\u202e\x7f\t\r\n%s\U000e0001z"`, "list")
	if strings.Count(table, "\n") != 2 {
		t.Errorf("one timer made this table:\n%s", table)
	}
	line := run(t, 0, "", "list", "--json")
	var got struct {
		Key, Value string
		LastError  string `json:"last_error"`
	}
	if must(t, json.Unmarshal([]byte(line), &got)); got.Key != text || got.Value != text || got.LastError != text {
		t.Errorf("the text came back as %q", got)
	}
	all += table + line + run(t, 0, "", "revive", text) + run(t, 0, "", "watch", "--count", "1") + run(t, 1, "", "cancel", text) +
		run(t, 2, "", text) + run(t, 2, "", "list", "--"+text) + run(t, 2, "", "list", "--store", text) + run(t, 0, "", "list", "--queue", text)
	if i := strings.IndexFunc(all, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
		t.Errorf("the output has a control code: %q", all[i:])
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	inEmptyFolder(t)
	for line, words := range map[string]string{
		"sett":                               "unknown command",
		"set":                                "needs a key",
		"set k":                              "exactly one of",
		"set k --in 1s --at now":             "exactly one of",
		"set k -in 1s":                       "two dashes",
		"set k -5 --in 1s":                   "after --",
		"set k --in 30":                      "no unit",
		"set k hello --in 1s":                "not JSON",
		"set k 1 2 --in 1s":                  "quotes",
		"set k 1 --file - --in 1s":           "leave one out",
		"set k --file missing --in 1s":       "missing",
		"set k --text --in 1s":               "needs a value",
		"set k --every 1ms":                  "at least 100ms",
		"set k --every 1s --if-absent":       "goes with",
		"set k --in 1s --zone UTC":           "goes with",
		"set k --at 14:00 --zone EST":        "no zone",
		"set k --cron 61":                    "--cron",
		"set k --in 1s --queue=":             "--queue must",
		"set k --in 1s --schema s":           "for PostgreSQL",
		"set k --in 1s --store=":             "not named",
		"set k --in 1s --store no/such/t.db": "t.db",
		"set \xff --in 1s":                   "UTF-8",
		"cancel " + strings.Repeat("k", 513): "512 bytes",
		"cancel k":                           "no file",
		"stats":                              "no file",
		"list --state late":                  "write some of",
		"revive":                             "either keys",
		"revive k --all":                     "either keys",
		"watch --count 0":                    "1 or more",
	} {
		run(t, 2, words, strings.Fields(line)...)
		if files, _ := filepath.Glob("*"); len(files) > 0 {
			t.Fatalf("%s made %v", line, files)
		}
	}
	const notes = "These are notes, and not a database.\n"
	must(t, os.WriteFile("notes.txt", []byte(notes), 0o600))
	run(t, 2, "not a database", "set", "k", "--in", "1s", "--store", "notes.txt")
	if text, _ := os.ReadFile("notes.txt"); string(text) != notes {
		t.Errorf("the file is now %q", text)
	}
}

func TestNoMessageShowsAPassword(t *testing.T) {
	inEmptyFolder(t)
	server := startPostgres(t)
	host, port, err := net.SplitHostPort(server.Addr())
	must(t, err)
	url := func(password string) string {
		return "postgres://postgres:" + password + "@" + server.Addr() + "/postgres"
	}
	pairs := "host=" + host + " port=" + port + " user=postgres password="
	hides := func(status int, args ...string) {
		t.Helper()
		if out := run(t, status, "", args...); strings.Contains(out, "SECRET") {
			t.Errorf("%q printed %s", args, out)
		}
	}
	hides(1, "list", "--store", url("SECRET"))
	hides(1, "list", "--store", pairs+"SECRET")
	for _, store := range []string{
		url("SECRET@SECRET"), url("1/SECRET"), url("SECRET%zz"), url("SECRET") + "?sslmode=sometimes", "my" + url("SECRET"),
		"postgres:SECRET@" + server.Addr(), pairs + "'SECRET SECRET", pairs + "SECRET SECRET",
	} {
		hides(2, "migrate", "--store", store)
		hides(2, store, "list")
		hides(2, "list", store)
		hides(2, "list", "--stor="+store)
		hides(2, "list", "-store="+store)
		hides(2, "list", "--json="+store)
		hides(2, "set", "k", "--in", store)
	}
	t.Setenv(storeVariable, url("SECRET"))
	hides(0, "list", "--help")
	if files, _ := filepath.Glob("*"); len(files) > 0 {
		t.Errorf("a URL became the file %v", files)
	}
}

// startWatch runs the command in a process of its own.
func startWatch(t *testing.T) (*exec.Cmd, *os.File) {
	program, err := os.Executable()
	must(t, err)
	in, out, err := os.Pipe()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), program, "watch")
	cmd.Env, cmd.Stdout = append(os.Environ(), asCommand+"=1"), out
	must(t, errors.Join(cmd.Start(), out.Close()))
	return cmd, in
}

// awaitKey reads lines until one has key.
func awaitKey(t *testing.T, out *os.File, key string) {
	t.Helper()
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), `"key":"`+key+`"`) {
			return
		}
	}
	t.Fatalf("watch ended without printing %s", key)
}

func TestTimerOutlivesItsWatcher(t *testing.T) {
	inEmptyFolder(t)
	run(t, 0, "", "set", "ready", "--in", "0")
	run(t, 0, "", "set", "later", "--in", "1h")
	killed, out := startWatch(t)
	awaitKey(t, out, "ready")
	must(t, killed.Process.Kill())
	_ = killed.Wait()
	run(t, 0, `"key":"later"`, "list", "--json")

	run(t, 0, "", "set", "meanwhile", "--in", "0")
	again, out := startWatch(t)
	awaitKey(t, out, "meanwhile")
	must(t, again.Process.Signal(os.Interrupt))
	must(t, again.Wait())
}

func TestClosedPipeLosesNoTimer(t *testing.T) {
	inEmptyFolder(t)
	cmd, out := startWatch(t)
	must(t, out.Close())
	run(t, 0, "", "set", "k", "--in", "0")
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != exitFailed {
		t.Errorf("watch ended with %v", cmd.ProcessState)
	}
	run(t, 0, `"state":"retrying"`, "list", "--json")
	run(t, 0, `"key":"k"`, "watch", "--count", "1")
}
