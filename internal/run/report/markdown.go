package report

import (
	"fmt"
	"regexp"
	"strings"

	"fptload/internal/base/plain"
)

// A comment on a pull request has a limited size, so we limit its rows and cells.
const (
	markdownRows = 60
	markdownCell = 300
)

// Markdown draws blocks for a comment on a pull request, or the page of a CI job.
func Markdown(blocks ...Block) string {
	var drawn []string
	for _, block := range visible(blocks, InMarkdown) {
		drawn = append(drawn, markdownBlock(block))
	}
	return strings.Join(drawn, "\n")
}

func markdownBlock(block Block) string {
	switch b := block.(type) {
	case Headline:
		return fmt.Sprintf("## %s: %s\n\n%s\n%s\n", markdownText(strings.ToUpper(b.Word)), markdownText(b.Answer),
			markdownList(b.Opening), markdownLine(b.Title, b.About))
	case Text:
		return markdownList(b)
	case Code:
		return markdownCode(b)
	case Charts:
		return markdownList(b.names())
	case Pairs:
		return markdownTable(pairsTable(b))
	case Table:
		return markdownTable(b)
	case Checks:
		return markdownTable(checksTable(b))
	case Section:
		return "### " + markdownText(b.Title) + "\n\n" + Markdown(b.Blocks...)
	}
	return ""
}

func markdownList(points Text) string {
	if len(points) == 1 {
		return markdownLine(points[0]) + "\n"
	}
	var out strings.Builder
	for _, point := range points[:min(len(points), markdownRows)] {
		out.WriteString("- " + markdownLine(point) + "\n")
	}
	return out.String()
}

// markdownCode uses a fence that is not in the lines, so that no text can end the block.
func markdownCode(lines Code) string {
	var code strings.Builder
	for _, line := range lines[:min(len(lines), markdownRows)] {
		code.WriteString(plain.Excerpt(line, markdownCell) + "\n")
	}
	fence := "```"
	for strings.Contains(code.String(), fence) {
		fence += "`"
	}
	return fence + "\n" + code.String() + fence + "\n"
}

// pairsTable has a column for each card, and a row for any other pair.
func pairsTable(b Pairs) Table {
	if b.Style != Cards {
		return b.table()
	}
	var names, values []string
	for _, pair := range b.List {
		names = append(names, pair.Name)
		values = append(values, pair.Value)
	}
	table := NewTable(names...)
	table.Add(values...)
	return table
}

func checksTable(b Checks) Table {
	table := NewTable("status", "check", "detail")
	for i, c := range b.List {
		if title := heading(b.List, i); title != "" {
			table.Add("", title+":")
		}
		table.Add(string(CheckTone(c)), c.ID, c.Detail)
	}
	for _, warning := range b.Warnings {
		table.Add(string(Warning), "", warning)
	}
	return table
}

func markdownTable(table Table) string {
	var out strings.Builder
	for i, row := range table.lines()[:1+min(len(table.Rows), markdownRows)] {
		for _, cell := range row {
			out.WriteString("| " + markdownText(cell.Text) + " ")
		}
		out.WriteString("|\n")
		if i == 0 {
			out.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	if more := len(table.Rows) - markdownRows; more > 0 {
		fmt.Fprintf(&out, "\nThe other %d rows are on the report's page.\n", more)
	}
	return out.String()
}

var (
	markdownEscapes = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
		"&", "&amp;", "<", "&lt;", ">", "&gt;",
		// Code hosts turn mentions, issue numbers and addresses into links even when they are escaped.
		// An invisible word joiner (U+2060) in the middle prevents that.
		"@", "@&#8288;", "#", "#&#8288;", "://", ":&#8288;//", "www.", "www&#8288;.",
	)
	// An underscore inside a word, as in agent_good, needs no escape. This matches such a word or a lone underscore.
	looseUnderscore = regexp.MustCompile(`[\pL\pN]+(?:_[\pL\pN]+)+|_`)
	// At the start of a line, a sign or a number with a full stop would begin a list or a rule.
	listMark = regexp.MustCompile(`^(\d*)([-+.)])`)
)

func markdownText(text string) string {
	text = markdownEscapes.Replace(plain.Excerpt(text, markdownCell))
	return looseUnderscore.ReplaceAllStringFunc(text, func(match string) string {
		if match == "_" {
			return `\_`
		}
		return match
	})
}

// markdownLine joins texts into one that may start a line.
func markdownLine(texts ...string) string {
	var escaped []string
	for _, text := range texts {
		escaped = append(escaped, markdownText(text))
	}
	line := strings.TrimSpace(strings.Join(escaped, " "))
	return listMark.ReplaceAllString(line, `$1\$2`)
}
