// Package report draws a list of blocks: on a terminal, as Markdown, as a page, or as JUnit XML.
// It knows no command; the package view says which blocks a run has.
//
// Every string in a block is plain text. Each writer escapes it for its own medium.
package report

import (
	"slices"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/report/chart"
)

// A Block is one piece of a report. The writers leave out a block that is empty.
type Block interface{ empty() bool }

// Tone is the colour of something, by what it means.
type Tone string

// The tones besides those of ToneOf. Dark and Pale are neither good nor bad.
const (
	Warning Tone = "warning"
	Dark    Tone = "dark"
	Pale    Tone = "pale"
)

// ToneOf is the tone of a status, and has the status's name.
func ToneOf(status record.Status) Tone { return Tone(status.String()) }

// Headline is the top of a report.
type Headline struct {
	// Word is the verdict, such as "pass", and Answer says it in a sentence.
	Word, Answer string
	Tone         Tone
	// Opening is a few short lines, of a sentence each.
	Opening []string
	// Title names the report, and About goes on from it: "Load test" "on http://…".
	Title, About string
	// Note is shown only on the page.
	Note string
}

// Text is one paragraph, or a list of several points.
type Text []string

// Code is lines that keep their spaces, such as a command to copy.
type Code []string

// Charts stand side by side on the page. The other media only name them.
type Charts []chart.Chart

// Pairs are names with their values.
type Pairs struct {
	Style PairStyle
	List  []Pair
}

// Pair is one of Pairs.
type Pair struct{ Name, Value string }

// PairStyle says how the page lays pairs out. The default is one under another.
type PairStyle string

// The styles of pairs.
const (
	Cards    PairStyle = "cards"    // large figures in a row
	IDs      PairStyle = "ids"      // small values to copy, in a row
	Glossary PairStyle = "glossary" // small print
)

// Add adds a pair, unless its value is empty.
func (b *Pairs) Add(name, value string) {
	if value != "" {
		b.List = append(b.List, Pair{name, value})
	}
}

// Checks are what a run set out to prove, and its warnings.
type Checks struct {
	List     []record.Check
	Warnings []string
	// Meanings explain checks on the page, by their ids.
	Meanings map[string]string
	// Name, Started and Took describe the suite that JUnit makes of the checks.
	Name    string
	Started time.Time
	Took    time.Duration
}

// Section holds blocks that belong together. It is empty if they all are.
type Section struct {
	Style  SectionStyle
	Title  string
	Blocks []Block
	// Only the page has the rest: Tone and Subtitle beside the title, and Note in small print at the end.
	Tone           Tone
	Subtitle, Note string
}

// SectionStyle says how a section is set apart. The default is a box on the page.
// The terminal and Markdown show the title only of a Titled section.
type SectionStyle string

// The styles of sections.
const (
	Titled   SectionStyle = "titled"   // under a heading, with no box
	Quoted   SectionStyle = "quoted"   // beside a line
	Folded   SectionStyle = "folded"   // a click on the title opens it
	Unfolded SectionStyle = "unfolded" // a click on the title closes it
)

// Media is a set of the writers.
type Media int

// The media.
const (
	InTerminal Media = 1 << iota
	InMarkdown
	InPage
	InJUnit
)

// Only keeps blocks to some media.
func Only(media Media, blocks ...Block) Block { return only{media, blocks} }

type only struct {
	media  Media
	blocks []Block
}

func (b Headline) empty() bool { return b.Word == "" }
func (b Text) empty() bool {
	return !slices.ContainsFunc(b, func(line string) bool { return line != "" })
}
func (b Code) empty() bool    { return Text(b).empty() }
func (b Charts) empty() bool  { return len(b) == 0 }
func (b Pairs) empty() bool   { return len(b.List) == 0 }
func (b Checks) empty() bool  { return len(b.List)+len(b.Warnings) == 0 }
func (b Section) empty() bool { return len(b.Blocks) == 0 }
func (b only) empty() bool    { return len(b.blocks) == 0 }

// visible gives the blocks that a medium shows, so that its writer meets nothing empty and no Only.
// Outside the page, a section that is not Titled gives way to its blocks.
func visible(blocks []Block, medium Media) (shown []Block) {
	for _, block := range blocks {
		switch b := block.(type) {
		case only:
			if b.media&medium != 0 {
				shown = append(shown, visible(b.blocks, medium)...)
			}
		case Section:
			b.Blocks = visible(b.Blocks, medium)
			if medium == InPage || b.Style == Titled {
				shown = append(shown, b)
			} else {
				shown = append(shown, b.Blocks...)
			}
		case Table:
			shown = append(shown, b.withoutEmptyColumns(medium))
		default:
			shown = append(shown, b)
		}
	}
	return slices.DeleteFunc(shown, Block.empty)
}

// table is the pairs for a medium that has no other way to align them.
func (b Pairs) table() Table {
	table := NewTable("", "")
	for _, pair := range b.List {
		table.Add(pair.Name, pair.Value)
	}
	return table
}

// names stand for the charts in a medium that cannot draw.
func (b Charts) names() (names Text) {
	for _, c := range b {
		names = append(names, "(a chart on the page: "+c.Title+")")
	}
	return names
}
