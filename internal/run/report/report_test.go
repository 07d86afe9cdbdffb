package report

import (
	"fmt"
	"strings"
	"testing"

	"fptload/internal/record"
	"fptload/internal/run/report/chart"
)

// drawAll gives what each writer makes of blocks.
func drawAll(t *testing.T, blocks ...Block) map[Media]string {
	t.Helper()
	var terminal strings.Builder
	NewTerminal(&terminal, false).Print(blocks...)
	page, err := HTML(blocks...)
	if err != nil {
		t.Fatal(err)
	}
	junit, err := JUnit("all", 0, blocks...)
	if err != nil {
		t.Fatal(err)
	}
	return map[Media]string{
		InTerminal: terminal.String(), InMarkdown: Markdown(blocks...), InPage: string(page), InJUnit: string(junit),
	}
}

// everyKind has a block of each type and style, with text in it.
func everyKind(text string) []Block {
	axis := chart.LinearAxis(1, chart.Number)
	all := []Block{
		Headline{Word: "pass", Answer: text, Opening: []string{text}, Title: text, About: text, Note: text},
		Text{text},
		Text{text, text},
		Code{text},
		Charts{{Title: text, X: axis, Y: axis}},
		Checks{List: []record.Check{{ID: text, Detail: text, Fix: text}}},
		Checks{Warnings: []string{text}},
	}
	for _, style := range []PairStyle{"", Cards, IDs, Glossary} {
		all = append(all, Pairs{Style: style, List: []Pair{{text, text}}})
	}
	for _, style := range []TableStyle{"", Lanes, Marks} {
		row := []Cell{{Text: text, Note: text, Tone: Warning}, {Bar: []Segment{{Tone: Dark, Hint: text}}}}
		all = append(all, Table{Style: style, Head: cellsOf([]string{"a", "b"}), Rows: [][]Cell{row}})
	}
	for _, style := range []SectionStyle{"", Titled, Quoted, Folded, Unfolded} {
		all = append(all, Section{Style: style, Title: "a title", Subtitle: text, Blocks: []Block{Text{text}}})
	}
	return all
}

func TestEveryWriterDrawsEveryKindOfBlock(t *testing.T) {
	for _, block := range everyKind("needle") {
		for medium, got := range drawAll(t, block) {
			if !strings.Contains(got, "needle") {
				t.Errorf("medium %d does not draw %#v:\n%s", medium, block, got)
			}
		}
	}
}

func TestEveryWriterEscapesEveryKindOfBlock(t *testing.T) {
	for _, block := range everyKind("<script>\x1b[2J\u202e\n# heading") {
		_, isCode := block.(Code)
		for medium, got := range drawAll(t, block) {
			markupIsText := medium == InTerminal || medium == InMarkdown && isCode
			if strings.ContainsAny(got, "\x1b\u202e") ||
				!markupIsText && strings.Contains(got, "<script>") ||
				medium == InMarkdown && strings.Contains(got, "\n# heading") {
				t.Errorf("medium %d, %T: %q", medium, block, got)
			}
		}
	}
}

func TestABlockIsShownOnlyInItsMedia(t *testing.T) {
	for _, wanted := range []Media{InTerminal, InMarkdown, InPage, InJUnit} {
		block := Section{Style: Titled, Title: "needle", Blocks: []Block{Only(wanted, Text{"text"})}}
		for medium, got := range drawAll(t, block) {
			if strings.Contains(got, "needle") != (medium == wanted) {
				t.Errorf("medium %d, of a block for %d:\n%s", medium, wanted, got)
			}
		}
	}
}

func TestWhatIsEmptyIsLeftOut(t *testing.T) {
	empty := Section{Title: "needle", Blocks: []Block{Text{""}, Code{}, Pairs{}, Checks{}, Charts{}, NewTable("a")}}
	table := NewTable("filled", "needle")
	table.Add("a")
	for medium, got := range drawAll(t, empty, table) {
		if strings.Contains(got, "needle") || !strings.Contains(got, "filled") {
			t.Errorf("medium %d:\n%s", medium, got)
		}
	}
}

func TestNoTextStartsAListOrEndsCodeInMarkdown(t *testing.T) {
	got := Markdown(Text{"- a"}, Text{"    1. b"}, Code{"```", "c"})
	if want := "\\- a\n\n1\\. b\n\n````\n```\nc\n````\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestColoursDoNotMoveATerminalsColumns(t *testing.T) {
	table := NewTable("status", "step")
	table.Add("fail", "guard")[0].Tone = ToneOf(record.Fail)
	var out strings.Builder
	NewTerminal(&out, true).Print(table)
	if want := fmt.Sprintf("status  step\n%s    guard\n", "\x1b[1;31mfail\x1b[0m"); out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
