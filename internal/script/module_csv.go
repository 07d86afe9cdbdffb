package script

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
)

// parseCSV is papaparse's parse, for a string. It always leaves out empty lines.
func (u *user) parseCSV(call goja.FunctionCall) goja.Value {
	given := u.named("parse", call.Argument(0))
	config := u.named("config", call.Argument(1)).Only(
		"header", "delimiter", "comments", "dynamicTyping", "skipEmptyLines", "transformHeader", "transform", "newline")
	text := strings.TrimPrefix(given.Text(), "\ufeff")
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	reader.Comma = readCharacter(config.Get("delimiter"), guessDelimiter(text))
	reader.Comment = readCharacter(config.Get("comments"), 0)
	rows, err := reader.ReadAll()
	given.Must(err)
	if skip := config.Get("skipEmptyLines"); skip.Given() && skip.Scalar() == "greedy" {
		isBlank := func(row []string) bool { return strings.TrimSpace(strings.Join(row, "")) == "" }
		rows = slices.DeleteFunc(rows, isBlank)
	}

	meta := js.NewObject(u.rt).With("delimiter", string(reader.Comma))
	var names []string
	if config.Get("header").Bool() && len(rows) > 0 {
		names = rows[0]
		rows = rows[1:]
		if rename := config.Get("transformHeader"); rename.Given() {
			for i, name := range names {
				names[i] = rename.Func()(u.rt.ToValue(name), u.rt.ToValue(i)).String()
			}
		}
		meta.With("fields", js.From(u.rt, names))
	}
	data := make([]any, len(rows))
	for i, row := range rows {
		data[i] = u.csvRow(row, names, config)
	}
	return js.NewObject(u.rt).
		With("data", u.rt.NewArray(data...)).
		With("errors", u.rt.NewArray()).
		With("meta", meta.Object).Object
}

// csvRow is an object if the columns have names, and otherwise an array.
func (u *user) csvRow(cells, names []string, config js.Value) goja.Value {
	row := js.NewObject(u.rt)
	if names == nil {
		row = js.Extend(u.rt, u.rt.NewArray())
	}
	transform := config.Get("transform")
	typed := config.Get("dynamicTyping").Bool()
	for i, cell := range cells {
		key := u.rt.ToValue(i)
		if i < len(names) {
			key = u.rt.ToValue(names[i])
		}
		value := u.rt.ToValue(cell)
		if transform.Given() {
			value = transform.Func()(value, key)
		}
		if typed && goja.IsString(value) {
			value = u.typedCell(value.String())
		}
		row.With(key.String(), value)
	}
	return row.Object
}

// csvNumber has up to 15 digits before the point, so that a long id stays a string and loses none.
var csvNumber = regexp.MustCompile(`^\s*-?(\d{1,15}(\.\d*)?|\.\d+)([eE][-+]?\d+)?\s*$`)

func (u *user) typedCell(cell string) goja.Value {
	number, err := strconv.ParseFloat(strings.TrimSpace(cell), 64)
	switch {
	case cell == "":
		return goja.Null()
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		return u.rt.ToValue(strings.EqualFold(cell, "true"))
	case err == nil && csvNumber.MatchString(cell):
		return u.rt.ToValue(number)
	}
	return u.rt.ToValue(cell)
}

// readCharacter gives fallback for a value that is missing, empty or false.
func readCharacter(v js.Value, fallback rune) rune {
	if !v.Given() || !v.Raw.ToBoolean() {
		return fallback
	}
	character, size := utf8.DecodeRuneInString(v.Text())
	if size != len(v.Text()) {
		v.Fail("give one character")
	}
	return character
}

// guessDelimiter picks the usual delimiter that the first line has most of.
func guessDelimiter(text string) rune {
	line, _, _ := strings.Cut(text, "\n")
	return slices.MaxFunc([]rune(",;\t|"), func(a, b rune) int {
		return strings.Count(line, string(a)) - strings.Count(line, string(b))
	})
}
