package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fptload/internal/plain"
	"fptload/internal/result"
)

// A comment on a pull request has a limited size, so its tables have too.
const (
	markdownRows = 60
	markdownCell = 300
)

// Markdown is a run for a comment on a pull request.
func Markdown(r *result.Run) string {
	var b strings.Builder
	fmt.Fprintf(&b, "## %s: %s\n\n", strings.ToUpper(r.Result.String()), markdownText(verdict(r)))
	fmt.Fprintf(&b, "%s\n", markdownText(fmt.Sprintf("%s on %s, %s", title(r), r.Target, when(r))))
	if all := facts(r); len(all) > 0 {
		rows := make([][]string, 2)
		for _, f := range all {
			rows[0], rows[1] = append(rows[0], f.Label), append(rows[1], f.Value)
		}
		markdownTable(&b, rows)
	}
	rows := [][]string{{"status", "check", "detail"}}
	for _, c := range worstFirst(r.Checks) {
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
		markdownTable(&b, roomRows(measured(r).Rooms()))
	}
	return b.String()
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
	// Code hosts make links of mentions, issue numbers and addresses even when they are
	// escaped, so a word joiner parts those.
	markdownEscapes = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`, "&", "&amp;", "<", "&lt;", ">", "&gt;",
		"@", "@&#8288;", "#", "#&#8288;", "://", ":&#8288;//", "www.", "www&#8288;.",
	)
	// An underscore inside a word, as in agent_good, means nothing.
	looseUnderscore = regexp.MustCompile(`[\pL\pN]+(?:_[\pL\pN]+)+|_`)
)

func markdownText(text string) string {
	return looseUnderscore.ReplaceAllStringFunc(markdownEscapes.Replace(plain.Excerpt(text, markdownCell)), func(match string) string {
		if match == "_" {
			return `\_`
		}
		return match
	})
}
