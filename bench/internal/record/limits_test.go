package record

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/cpu"
)

// full has an element in every list and map.
func full() *File {
	f := example()
	f.Warnings, f.Marks = []string{"w"}, []Mark{{}}
	f.Rows[0].Params, f.Rows[0].Samples[0].Warnings = map[string]int64{"rate": 1}, []string{"w"}
	return f
}

func reread(t *testing.T, f *File) error {
	t.Helper()
	data, err := json.Marshal(f)
	if err != nil {
		t.Fatal(err)
	}
	_, err = decode(data)
	return err
}

// The walk finds fields by reflection, so a new one without a limit fails here.
func TestEveryTextAndListHasALimit(t *testing.T) {
	f, long, tried := full(), reflect.ValueOf(strings.Repeat("x", maxText+1)), 0
	if err := reread(t, f); err != nil {
		t.Fatal(err)
	}
	try := func(path string, v, swollen reflect.Value) {
		tried++
		saved := reflect.ValueOf(v.Interface())
		v.Set(swollen)
		if err := reread(t, f); err == nil || len(err.Error()) > 400 {
			t.Errorf("%s: got %.500v, want a short refusal", path, err)
		}
		v.Set(saved)
	}
	const many = 2 * MaxRows
	var walk func(path string, v reflect.Value)
	walk = func(path string, v reflect.Value) {
		switch v.Kind() {
		case reflect.String:
			try(path, v, long.Convert(v.Type()))
		case reflect.Slice:
			grown := reflect.MakeSlice(v.Type(), many, many)
			for i := range many {
				grown.Index(i).Set(v.Index(0))
			}
			try(path, v, grown)
			walk(path+"[0]", v.Index(0))
		case reflect.Map:
			value, wide, grown := v.MapIndex(v.MapKeys()[0]), reflect.MakeMap(v.Type()), reflect.MakeMap(v.Type())
			wide.SetMapIndex(long, value)
			for i := range many {
				grown.SetMapIndex(reflect.ValueOf(fmt.Sprint(i)), value)
			}
			try(path+" key", v, wide)
			try(path, v, grown)
		case reflect.Struct:
			for field, value := range v.Fields() {
				if field.IsExported() {
					walk(path+"."+field.Name, value)
				}
			}
		}
	}
	walk("File", reflect.ValueOf(f).Elem())
	if tried < 35 {
		t.Errorf("the walk tried only %d fields", tried)
	}
}

func TestLimitsCountWhatAReportMultiplies(t *testing.T) {
	// grid gives each sample a metric and a histogram whose names it shares with
	// the samples a multiple of metrics, or of histograms, away.
	grid := func(rows, peers, metrics, histograms int) *File {
		f, empty := example(), histogramOf()
		f.Rows = nil
		for i := range rows {
			row := Row{ID: fmt.Sprint(i)}
			for j := range max(peers, metrics, histograms) {
				row.Samples = append(row.Samples, Sample{
					Peer: fmt.Sprint(j % peers), Metrics: []Metric{{Name: fmt.Sprint(j % metrics), Better: Lower}},
					Histograms: map[string]Histogram{fmt.Sprint(j % histograms): empty},
				})
			}
			f.Rows = append(f.Rows, row)
		}
		return f
	}
	for _, c := range []struct {
		f    *File
		want string
	}{
		{grid(MaxRows, 2, 1, 2), ""},
		{grid(1, MaxPeers, maxMetrics, maxHistograms), ""},
		{grid(MaxRows+1, 1, 1, 1), "1001 rows"},
		{grid(1, 30_000, 1, 1), "30000 peers"},
		{grid(MaxRows, 3, 1, 1), "3000 pairs"},
		{grid(MaxRows, 2, 1, 3), "6000 histograms"},
		{grid(1, 1, maxMetrics+1, 1), "65 metrics"},
		{grid(1, 1, 1, maxHistograms+1), "9 histograms"},
	} {
		if err := reread(t, c.f); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestALongCommandOrManyWarningsLoseNoRun(t *testing.T) {
	f, path := example(), filepath.Join(t.TempDir(), "run.json")
	f.Command = []string{strings.Repeat("é", maxText), strings.Repeat("a\xff", maxText/2)}
	f.Warnings = slices.Repeat([]string{"again"}, 2*maxTexts)
	if err := Write(path, f); err != nil {
		t.Fatal(err)
	}
	got, err := Read(path)
	if err != nil || !reflect.DeepEqual(got.Rows, f.Rows) || !strings.HasSuffix(got.Command[0], "é...") || f.Warnings[maxTexts-1] != "again" {
		t.Errorf("the run or the caller's file has changed: %v", err)
	}
}

func TestStolenShareIsOfAllTheTimeBetweenTwoReadings(t *testing.T) {
	before := cpu.TimesStat{User: 100, Idle: 100, Steal: 50}
	after := cpu.TimesStat{User: 140, Guest: 30, System: 7, Idle: 150, Steal: 53}
	if got := stolenShare(before, after); got == nil || math.Abs(*got-3) > 1e-9 {
		t.Errorf("got %v, want 3", got)
	}
	if stolenShare(before, before) != nil || stolenShare(cpu.TimesStat{}, after) != nil || stolenShare(before, cpu.TimesStat{}) != nil {
		t.Error("a share came of no time, or of a missing reading")
	}
}
