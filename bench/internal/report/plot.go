package report

import (
	"bytes"
	"hash/crc32"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/punctual/punctual/bench/internal/peer"
)

const (
	// The sizes of a chart, in points. Its panels share the width.
	narrowChart  = 520 * vg.Length(1) // with one panel
	wideChart    = 760 * vg.Length(1)
	chartHeight  = 300 * vg.Length(1)
	chartMargin  = 8 * vg.Length(1)
	widestLegend = 130 * vg.Length(1)

	// largestPlotted keeps a damaged file's figures from overflowing an axis.
	largestPlotted = 1e18
)

// A peer has the same colour and shape in every chart. The colours are those of
// Okabe and Ito, which colour-blind readers can tell apart.
var (
	knownPeers = []string{peer.Punctual, peer.Time, peer.Baseline, peer.Pinned, peer.OneShard, peer.Spinning}
	palette    = []color.RGBA{
		{0, 114, 178, 255}, {213, 94, 0, 255}, {110, 110, 110, 255}, {0, 158, 115, 255},
		{86, 180, 233, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {0, 0, 0, 255},
	}
	shapes = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.CrossGlyph{}, draw.PlusGlyph{}}
	// Runs after the first have hollow shapes and dashed lines.
	hollowShapes = []draw.GlyphDrawer{draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{}}
)

// chart is one picture: panels side by side, and one legend for them all.
type chart struct {
	Title  string
	file   string
	hint   string // ends the legend
	panels []panel
}

// Wide is for the HTML template.
func (c chart) Wide() bool { return len(c.panels) > 1 }

// panel is one pair of axes.
type panel struct {
	title  string
	x, y   axis
	curves []curve
	dots   bool // at each point of the lines
}

// axis starts at zero, unless it is logarithmic.
type axis struct {
	title string
	log   bool
	ticks plot.Ticker
	// shown are values that the axis covers beside its own data's, so that two
	// panels can have the same scale.
	shown []float64
}

type curve struct {
	series
	points plotter.XYs
}

// add adds a point to the curve of s.
func (c *panel) add(s series, x, y float64) {
	i := slices.IndexFunc(c.curves, func(o curve) bool { return o.label() == s.label() })
	if i < 0 {
		i, c.curves = len(c.curves), append(c.curves, curve{series: s})
	}
	c.curves[i].points = append(c.curves[i].points, plotter.XY{X: min(x, largestPlotted), Y: min(y, largestPlotted)})
}

func (c chart) svg() ([]byte, error) {
	width := narrowChart
	if c.Wide() {
		width = wideChart
	}
	canvas := vgsvg.New(width, chartHeight)
	whole := draw.New(canvas)
	whole.SetColor(color.White) // a dark page would hide the labels
	whole.Fill(whole.Path())

	legend := plot.NewLegend()
	legend.Top, legend.Left, legend.Padding, legend.YOffs = true, true, 3, -3*chartMargin
	legend.ThumbnailWidth = 16
	sans(10, &legend.TextStyle.Font)
	listed := make(map[string]bool)
	list := func(label string, marks []plot.Thumbnailer) {
		if !listed[label] {
			listed[label] = true
			legend.Add(oneLine(label), marks...)
		}
	}
	plots := make([]*plot.Plot, len(c.panels))
	for i, one := range c.panels {
		var err error
		if plots[i], err = one.plot(list); err != nil {
			return nil, err
		}
	}
	if c.hint != "" {
		legend.Add(" ")
		legend.Add(c.hint)
	}
	// The margins also leave room for a viewer whose font is wider.
	legendWidth := min(legend.Rectangle(whole).Size().X+2*chartMargin, widestLegend)
	area := draw.Crop(whole, chartMargin, -legendWidth-chartMargin, chartMargin, -chartMargin)
	tiles := draw.Tiles{Rows: 1, Cols: len(plots), PadX: 2 * chartMargin}
	for i, p := range plots {
		p.Draw(tiles.At(area, i, 0))
	}
	legend.Draw(draw.Crop(whole, width-legendWidth, 0, 0, -chartMargin))
	var out bytes.Buffer
	_, err := canvas.WriteTo(&out)
	// A viewer without the font would fall back to one with serifs.
	return bytes.ReplaceAll(out.Bytes(), []byte(`"font-family:Liberation Sans`), []byte(`"font-family:Liberation Sans,Arial,sans-serif`)), err
}

// plot passes each curve to list, for the legend.
func (c *panel) plot(list func(label string, marks []plot.Thumbnailer)) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.Title.Padding = oneLine(c.title), chartMargin
	sans(12, &p.Title.TextStyle.Font)
	sans(10, &p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font, &p.X.Tick.Label.Font, &p.Y.Tick.Label.Font)
	p.X.Label.Padding, p.Y.Label.Padding = chartMargin/2, chartMargin
	p.X.Tick.Length, p.Y.Tick.Length = 4, 4
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 228}, color.Gray{Y: 228}
	p.Add(grid)
	for _, one := range c.curves {
		line, dots, err := plotter.NewLinePoints(one.points)
		if err != nil {
			return nil, err
		}
		style(one.series, line, dots)
		p.Add(line)
		marks := []plot.Thumbnailer{line}
		if c.dots || len(one.points) == 1 {
			p.Add(dots)
			marks = append(marks, dots)
		}
		list(one.label(), marks)
	}
	c.x.apply(&p.X)
	c.y.apply(&p.Y)
	return p, nil
}

func sans(size vg.Length, fonts ...*font.Font) {
	for _, f := range fonts {
		f.Variant, f.Size = "Sans", size
	}
}

func style(s series, line *plotter.Line, dots *plotter.Scatter) {
	i := slices.Index(knownPeers, s.peer)
	if i < 0 {
		i = len(knownPeers) + int(crc32.ChecksumIEEE([]byte(s.peer))%uint32(len(palette)-len(knownPeers)))
	}
	line.Color, line.Width, line.Dashes = palette[i], 1.6, plotutil.Dashes(s.run)
	dots.Color, dots.Radius, dots.Shape = palette[i], 3.2, shapes[i%len(shapes)]
	if s.run > 0 {
		dots.Shape = hollowShapes[(s.run-1)%len(hollowShapes)]
	}
}

// apply sets up dst, which knows the range of the data, with a little room.
func (a axis) apply(dst *plot.Axis) {
	dst.Label.Text, dst.Tick.Marker = oneLine(a.title), a.ticks
	for _, v := range a.shown {
		dst.Min, dst.Max = min(dst.Min, v), max(dst.Max, v)
	}
	if !a.log {
		dst.Min, dst.Max = 0, max(dst.Max*1.08, 1e-3)
		return
	}
	dst.Scale = plot.LogScale{}
	dst.Min, dst.Max = dst.Min/1.15, dst.Max*1.15
	if _, round := a.ticks.(logTicks); round {
		// An axis that ends on two ticks always shows its scale.
		ticks := a.ticks.Ticks(dst.Min/3, dst.Max*3)
		above := func(v float64) int {
			return slices.IndexFunc(ticks, func(t plot.Tick) bool { return t.Value > v })
		}
		dst.Min, dst.Max = ticks[above(dst.Min)-1].Value, ticks[above(dst.Max)].Value
	}
}

// logTicks labels each power of ten, and on a short axis its 2 and 5 as well.
type logTicks func(float64) string

func (label logTicks) Ticks(lowest, highest float64) []plot.Tick {
	var ticks []plot.Tick
	for decade := math.Pow(10, math.Floor(math.Log10(lowest))); decade <= highest; decade *= 10 {
		for _, step := range []float64{1, 2, 5} {
			t := plot.Tick{Value: step * decade}
			if step == 1 || highest/lowest < 300 {
				t.Label = label(t.Value)
			}
			if lowest <= t.Value && t.Value <= highest {
				ticks = append(ticks, t)
			}
		}
	}
	return ticks
}
