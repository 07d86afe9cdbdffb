package report

import (
	"bytes"
	"html/template"
	"math"
	"slices"

	"github.com/go-analyze/charts/chartdraw"
	"github.com/go-analyze/charts/chartdraw/drawing"

	"fptload/internal/base/plain"
)

// A color is six hex digits.
type color string

const (
	blue   color = "2563eb"
	purple color = "9333ea"
	teal   color = "0d9488"
	green  color = "16a34a"
	red    color = "dc2626"
	amber  color = "d97706"
	grey   color = "64748b"
	ink    color = "0f172a"
	pale   color = "e2e8f0"
)

// badColors tell the reasons of failures apart.
var badColors = []color{red, "4c1d95", "f472b6", "7c2d12", "eab308", grey}

func (c color) paint() drawing.Color { return drawing.ColorFromHex(string(c)) }

// A chart is what to draw; chartdraw lays it out.
type chart struct {
	title, note string
	x, y        axis
	series      []series
	bands       []band
	limits      []limit
}

// A series is a line, or bars if bar is set. A NaN leaves a gap in a line. Bars stack on earlier series.
type series struct {
	name   string
	color  color
	xs, ys []float64
	// bar is the width of the bar that starts at each x.
	bar  float64
	dots bool
}

func (s *series) add(x, y float64) {
	s.xs = append(s.xs, x)
	s.ys = append(s.ys, y)
}

func (s *series) most() (most float64) {
	for _, y := range s.ys {
		if y > most {
			most = y
		}
	}
	return most
}

// A band shades a range of x. A band with no width is drawn as a dashed line.
type band struct {
	name     string
	color    color
	from, to float64
}

// A limit is a dashed line at some y.
type limit struct {
	name string
	at   float64
}

// drawn is a chart as the page shows it.
type drawn struct {
	Title, Note string
	SVG         template.HTML
	Legend      []key
}

type key struct {
	Name  string
	Color color
	Band  bool
}

func (c chart) draw() (drawn, error) {
	text := chartdraw.Style{
		FontStyle:   chartdraw.FontStyle{FontSize: 9, FontColor: grey.paint()},
		StrokeColor: pale.paint(),
		StrokeWidth: 1,
	}
	hidden := chartdraw.Style{Hidden: true}
	plot := chartdraw.Chart{
		Width: 500, Height: 210, DPI: 96,
		Background: chartdraw.Style{Padding: chartdraw.Box{Top: 14, Left: 52, Right: 18, Bottom: 6, IsSet: true}},
		XAxis: chartdraw.XAxis{
			Name: c.x.name, NameStyle: text, Style: text, Ticks: c.x.ticks,
			GridMajorStyle: hidden, GridMinorStyle: hidden,
		},
		// chartdraw puts its main y axis on the right. We hide that one, and show the one on the left.
		YAxis: chartdraw.YAxis{Style: hidden, Ticks: c.y.ticks},
		YAxisSecondary: chartdraw.YAxis{
			Style: text, Ticks: c.y.ticks,
			GridMajorStyle: text, GridMinorStyle: text, Zero: chartdraw.GridLine{Style: hidden},
		},
		Series: []chartdraw.Series{content{chart: &c}},
	}
	var svg bytes.Buffer
	err := plot.Render(chartdraw.SVG, &svg)
	return drawn{c.title, c.note, template.HTML(svg.String()), c.legend()}, err // chartdraw escapes the text in it
}

func (c chart) legend() (keys []key) {
	const most = 12
	add := func(k key) {
		k.Name = plain.Excerpt(k.Name, 60)
		if k.Name != "" && !slices.Contains(keys, k) && len(keys) < most {
			keys = append(keys, k)
		}
	}
	for _, s := range c.series {
		add(key{s.name, s.color, false})
	}
	for _, b := range c.bands {
		add(key{b.name, b.color, b.to > b.from})
	}
	return keys
}

// content draws everything between a chart's axes. To chartdraw it is one series.
type content struct {
	chartdraw.ContinuousSeries
	*chart
}

func (c content) Render(r chartdraw.Renderer, box chartdraw.Box, xs, ys chartdraw.Range, defaults chartdraw.Style) {
	p := pen{
		r:        r,
		defaults: defaults,
		x:        func(x float64) int { return box.Left + xs.Translate(c.x.at(x)) },
		y:        func(y float64) int { return box.Bottom - ys.Translate(c.y.at(y)) },
	}
	for _, b := range c.bands {
		if b.to > b.from {
			left := p.x(b.from)
			right := max(p.x(b.to), left+1)
			p.box(left, box.Top, right, box.Bottom, b.color.paint().WithAlpha(30))
			// A strip above the chart still shows the band where bars cover the shading.
			p.box(left, box.Top-7, right, box.Top-2, b.color.paint().WithAlpha(130))
		}
	}
	stacked := map[float64]float64{}
	for _, s := range c.series {
		if s.bar > 0 {
			p.bars(s, stacked)
		} else {
			p.curve(s)
		}
	}
	for _, b := range c.bands {
		if b.to <= b.from {
			p.dashes(p.x(b.from), box.Top, p.x(b.from), box.Bottom, b.color)
		}
	}
	for _, l := range c.limits {
		p.dashes(box.Left, p.y(l.at), box.Right, p.y(l.at), red)
		p.text(l.name, box.Left+6, p.y(l.at)-4, red)
	}
}

// A pen draws between a chart's axes; x and y turn values into pixels.
type pen struct {
	r        chartdraw.Renderer
	defaults chartdraw.Style
	x, y     func(float64) int
}

func (p pen) box(left, top, right, bottom int, fill drawing.Color) {
	box := chartdraw.Box{Left: left, Top: top, Right: right, Bottom: bottom, IsSet: true}
	chartdraw.Draw.Box(p.r, box, chartdraw.Style{FillColor: fill})
}

func (p pen) text(words string, x, y int, c color) {
	font := chartdraw.FontStyle{Font: p.defaults.Font, FontSize: 9, FontColor: c.paint()}
	chartdraw.Draw.Text(p.r, words, x, y, chartdraw.Style{FontStyle: font})
}

func (p pen) dashes(x0, y0, x1, y1 int, c color) {
	chartdraw.Style{StrokeColor: c.paint(), StrokeWidth: 1.5, StrokeDashArray: []float64{5, 4}}.WriteToRenderer(p.r)
	p.r.MoveTo(x0, y0)
	p.r.LineTo(x1, y1)
	p.r.Stroke()
	p.r.ResetStyle()
}

// bars draws a series on top of the heights in stacked, and adds to them.
// A bar is at least 2 pixels high, because it may be the only failure of a long run.
func (p pen) bars(s series, stacked map[float64]float64) {
	chartdraw.Style{FillColor: s.color.paint().WithAlpha(215)}.WriteToRenderer(p.r)
	for i, x := range s.xs {
		if !(s.ys[i] > 0) {
			continue
		}
		left := p.x(x)
		bottom := p.y(stacked[x])
		stacked[x] += s.ys[i]
		right := max(p.x(x+s.bar), left+1)
		top := min(p.y(stacked[x]), bottom-2)
		if right-left > 6 {
			right--
		}
		p.r.MoveTo(left, bottom)
		p.r.LineTo(left, top)
		p.r.LineTo(right, top)
		p.r.LineTo(right, bottom)
	}
	p.r.Fill()
	p.r.ResetStyle()
}

func (p pen) curve(s series) {
	missing := func(i int) bool { return i < 0 || i >= len(s.ys) || math.IsNaN(s.ys[i]) }
	chartdraw.Style{StrokeColor: s.color.paint(), StrokeWidth: 2}.WriteToRenderer(p.r)
	for i, x := range s.xs {
		switch {
		case missing(i):
		case missing(i - 1):
			p.r.MoveTo(p.x(x), p.y(s.ys[i]))
		default:
			p.r.LineTo(p.x(x), p.y(s.ys[i]))
		}
	}
	p.r.Stroke()
	for i, x := range s.xs {
		alone := missing(i-1) && missing(i+1) // no line reaches it, so it needs a dot
		if !missing(i) && (s.dots || alone) {
			chartdraw.Style{FillColor: s.color.paint()}.WriteToRenderer(p.r)
			p.r.Circle(3, p.x(x), p.y(s.ys[i]))
			p.r.Fill()
		}
	}
	p.r.ResetStyle()
}
