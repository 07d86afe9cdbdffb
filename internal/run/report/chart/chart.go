// Package chart draws lines and bars as SVG, for a page with no script.
package chart

import (
	"bytes"
	"html/template"
	"math"
	"slices"

	"github.com/go-analyze/charts/chartdraw"
	"github.com/go-analyze/charts/chartdraw/drawing"

	"fptload/internal/base/plain"
)

// A Color is six hex digits.
type Color string

// The colours.
const (
	Blue   Color = "2563eb"
	Purple Color = "9333ea"
	Teal   Color = "0d9488"
	Green  Color = "16a34a"
	Red    Color = "dc2626"
	Amber  Color = "d97706"
	Pink   Color = "db2777"
	Sky    Color = "38bdf8"
	Grey   Color = "64748b"
	Ink    Color = "0f172a"
	pale   Color = "e2e8f0"
)

func (c Color) paint() drawing.Color { return drawing.ColorFromHex(string(c)) }

// A Chart is what to draw; chartdraw lays it out.
type Chart struct {
	Title, Note string
	X, Y        Axis
	Series      []Series
	Bands       []Band
	Limits      []Limit
}

// A Series is a line, or bars if Bar is set. A NaN leaves a gap in a line. Bars stack on earlier series.
type Series struct {
	Name   string
	Color  Color
	Xs, Ys []float64
	// Bar is the width of the bar that starts at each x.
	Bar  float64
	Dots bool
}

// Add adds a point.
func (s *Series) Add(x, y float64) {
	s.Xs = append(s.Xs, x)
	s.Ys = append(s.Ys, y)
}

// Most is the highest y, or 0.
func (s *Series) Most() (most float64) {
	for _, y := range s.Ys {
		if y > most {
			most = y
		}
	}
	return most
}

// A Band shades a range of x. A band with no width is drawn as a dashed line.
type Band struct {
	Name     string
	Color    Color
	From, To float64
}

// A Limit is a dashed line at some y.
type Limit struct {
	Name string
	At   float64
}

// A Key is one entry of a legend.
type Key struct {
	Name  string
	Color Color
	Band  bool
}

// SVG draws the chart, without its title and legend.
func (c Chart) SVG() (template.HTML, error) {
	text := chartdraw.Style{
		FontStyle:   chartdraw.FontStyle{FontSize: 9, FontColor: Grey.paint()},
		StrokeColor: pale.paint(),
		StrokeWidth: 1,
	}
	hidden := chartdraw.Style{Hidden: true}
	plot := chartdraw.Chart{
		Width: 500, Height: 210, DPI: 96,
		Background: chartdraw.Style{Padding: chartdraw.Box{Top: 14, Left: 52, Right: 18, Bottom: 6, IsSet: true}},
		XAxis: chartdraw.XAxis{
			Name: c.X.Name, NameStyle: text, Style: text, Ticks: c.X.ticks,
			GridMajorStyle: hidden, GridMinorStyle: hidden,
		},
		// chartdraw puts its main y axis on the right. We hide that one, and show the one on the left.
		YAxis: chartdraw.YAxis{Style: hidden, Ticks: c.Y.ticks},
		YAxisSecondary: chartdraw.YAxis{
			Style: text, Ticks: c.Y.ticks,
			GridMajorStyle: text, GridMinorStyle: text, Zero: chartdraw.GridLine{Style: hidden},
		},
		Series: []chartdraw.Series{content{Chart: &c}},
	}
	var svg bytes.Buffer
	err := plot.Render(chartdraw.SVG, &svg)
	return template.HTML(svg.String()), err // chartdraw escapes the text in it
}

// Legend names the series and the bands.
func (c Chart) Legend() (keys []Key) {
	const most = 12
	add := func(k Key) {
		k.Name = plain.Excerpt(k.Name, 60)
		if k.Name != "" && !slices.Contains(keys, k) && len(keys) < most {
			keys = append(keys, k)
		}
	}
	for _, s := range c.Series {
		add(Key{s.Name, s.Color, false})
	}
	for _, b := range c.Bands {
		add(Key{b.Name, b.Color, b.To > b.From})
	}
	return keys
}

// content draws everything between a chart's axes. To chartdraw it is one series.
type content struct {
	chartdraw.ContinuousSeries
	*Chart
}

func (c content) Render(r chartdraw.Renderer, box chartdraw.Box, xs, ys chartdraw.Range, defaults chartdraw.Style) {
	p := pen{
		r:        r,
		defaults: defaults,
		x:        func(x float64) int { return box.Left + xs.Translate(c.X.at(x)) },
		y:        func(y float64) int { return box.Bottom - ys.Translate(c.Y.at(y)) },
	}
	for _, b := range c.Bands {
		if b.To > b.From {
			left := p.x(b.From)
			right := max(p.x(b.To), left+1)
			p.box(left, box.Top, right, box.Bottom, b.Color.paint().WithAlpha(30))
			// A strip above the chart still shows the band where bars cover the shading.
			p.box(left, box.Top-7, right, box.Top-2, b.Color.paint().WithAlpha(130))
		}
	}
	stacked := map[float64]float64{}
	for _, s := range c.Series {
		if s.Bar > 0 {
			p.bars(s, stacked)
		} else {
			p.curve(s)
		}
	}
	for _, b := range c.Bands {
		if b.To <= b.From {
			p.dashes(p.x(b.From), box.Top, p.x(b.From), box.Bottom, b.Color)
		}
	}
	for _, l := range c.Limits {
		p.dashes(box.Left, p.y(l.At), box.Right, p.y(l.At), Red)
		p.text(l.Name, box.Left+6, p.y(l.At)-4, Red)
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

func (p pen) text(words string, x, y int, c Color) {
	font := chartdraw.FontStyle{Font: p.defaults.Font, FontSize: 9, FontColor: c.paint()}
	chartdraw.Draw.Text(p.r, words, x, y, chartdraw.Style{FontStyle: font})
}

func (p pen) dashes(x0, y0, x1, y1 int, c Color) {
	chartdraw.Style{StrokeColor: c.paint(), StrokeWidth: 1.5, StrokeDashArray: []float64{5, 4}}.WriteToRenderer(p.r)
	p.r.MoveTo(x0, y0)
	p.r.LineTo(x1, y1)
	p.r.Stroke()
	p.r.ResetStyle()
}

// bars draws a series on top of the heights in stacked, and adds to them.
// A bar is at least 2 pixels high, because it may be the only failure of a long run.
func (p pen) bars(s Series, stacked map[float64]float64) {
	chartdraw.Style{FillColor: s.Color.paint().WithAlpha(215)}.WriteToRenderer(p.r)
	for i, x := range s.Xs {
		if !(s.Ys[i] > 0) {
			continue
		}
		left := p.x(x)
		bottom := p.y(stacked[x])
		stacked[x] += s.Ys[i]
		right := max(p.x(x+s.Bar), left+1)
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

func (p pen) curve(s Series) {
	missing := func(i int) bool { return i < 0 || i >= len(s.Ys) || math.IsNaN(s.Ys[i]) }
	chartdraw.Style{StrokeColor: s.Color.paint(), StrokeWidth: 2}.WriteToRenderer(p.r)
	for i, x := range s.Xs {
		switch {
		case missing(i):
		case missing(i - 1):
			p.r.MoveTo(p.x(x), p.y(s.Ys[i]))
		default:
			p.r.LineTo(p.x(x), p.y(s.Ys[i]))
		}
	}
	p.r.Stroke()
	for i, x := range s.Xs {
		alone := missing(i-1) && missing(i+1) // no line reaches it, so it needs a dot
		if !missing(i) && (s.Dots || alone) {
			chartdraw.Style{FillColor: s.Color.paint()}.WriteToRenderer(p.r)
			p.r.Circle(3, p.x(x), p.y(s.Ys[i]))
			p.r.Fill()
		}
	}
	p.r.ResetStyle()
}
