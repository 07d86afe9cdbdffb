package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fptload/internal/base/plain"
	"fptload/internal/run/result"
)

// A comment on a pull request has a limited size, so we limit its rows and cells.
const (
	markdownRows = 60
	markdownCell = 300
)

// Markdown is a run for a comment on a pull request.
func Markdown(r *result.Run) string {
	r = r.Shared()
	var b strings.Builder
	fmt.Fprintf(&b, "## %s: %s\n\n", strings.ToUpper(r.Result.String()), markdownText(headline(r)))
	markdownParagraph(&b, opening(r))
	fmt.Fprintf(&b, "%s\n", markdownText(fmt.Sprintf("%s on %s, %s", title(r), r.Target, when(r))))
	if all := facts(r); len(all) > 0 {
		var labels, values []string
		for _, f := range all {
			labels = append(labels, f.Label)
			values = append(values, f.Value)
		}
		markdownTable(&b, [][]string{labels, values})
	}
	rows := [][]string{{"status", "check", "detail"}}
	checks := worstFirst(r.Checks)
	for i, c := range checks {
		if title := heading(checks, i); title != "" {
			rows = append(rows, []string{"", title + ":", ""})
		}
		rows = append(rows, []string{label(c), c.ID, c.Detail})
	}
	for _, warning := range r.Warnings {
		rows = append(rows, []string{"warning", "", warning})
	}
	markdownTable(&b, rows)
	if r.Capacity != nil {
		rows = [][]string{{"capacity", ""}}
		for _, line := range capacityLines(r.Capacity) {
			rows = append(rows, []string{line.Name, line.Value})
		}
		markdownTable(&b, rows)
	}
	if len(r.Parts) == 0 {
		markdownTable(&b, failureRows(r))
		markdownTable(&b, timingRows(measured(r)))
		if line := toolsLine(r); line != "" {
			markdownTable(&b, [][]string{{"tools"}, {line}})
		}
		if line := modelLine(r); line != "" {
			markdownTable(&b, [][]string{{"model"}, {line}})
		}
		markdownTable(&b, roomRows(measured(r).Headrooms()))
		markdownTable(&b, slowestRows(r))
		if r.Generator.PeakOpen > 0 && r.Cause == "" {
			markdownTable(&b, turnNumberRows(measured(r)))
			markdownTable(&b, promptRows(measured(r)))
			markdownTable(&b, answerRows(r))
		}
	}
	markdownDiagnosis(&b, r.Diagnosis)
	return b.String()
}

func markdownParagraph(b *strings.Builder, sentences []string) {
	var escaped []string
	for _, text := range sentences {
		escaped = append(escaped, markdownText(text))
	}
	if len(escaped) > 0 {
		fmt.Fprintf(b, "%s\n\n", strings.Join(escaped, " "))
	}
}

func markdownTable(b *strings.Builder, rows [][]string) {
	if len(rows) < 2 {
		return
	}
	b.WriteString("\n")
	for i, row := range rows[:min(len(rows), markdownRows+1)] {
		cells := slices.Clone(row)
		for n, cell := range cells {
			cells[n] = markdownText(cell)
		}
		fmt.Fprintf(b, "| %s |\n", strings.Join(cells, " | "))
		if i == 0 {
			fmt.Fprintf(b, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
	if more := len(rows) - markdownRows - 1; more > 0 {
		fmt.Fprintf(b, "\nThe other %d rows are in %s.\n", more, HTMLFile)
	}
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
