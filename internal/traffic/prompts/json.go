package prompts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// This file reads JSON. encoding/json refuses nesting past 10,000 levels.

// jsonLines reads a record a line.
func (rd Reader) jsonLines(text string) (rows []row, bad *lineError) {
	for number, line := range filledLines(text) {
		if line[0] != '{' {
			return nil, errAt(number, `each line must be one JSON object, such as {"input": "Xin chào"}; `+
				"a file that holds one list ends in .json")
		}
		more, bad := rd.recordRows(number, number, []byte(line))
		if bad != nil {
			return nil, bad
		}
		rows = append(rows, more...)
		if len(rows) > maxLines {
			return nil, errAt(number, "the file is over the limit of %d prompts", maxLines)
		}
	}
	return rows, nil
}

// jsonFile reads a list of records, or records one after another.
func (rd Reader) jsonFile(text string) (rows []row, bad *lineError) {
	decoder := json.NewDecoder(strings.NewReader(text))
	isList := strings.HasPrefix(strings.TrimSpace(text), "[")
	if isList {
		_, _ = decoder.Token() // it is the bracket
	}
	line, counted := 1, 0
	nextLine := func() int { // of the next value
		at := len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], ", \t\n"))
		line += strings.Count(text[counted:max(at, counted)], "\n")
		counted = max(at, counted)
		return line
	}
	for number := 1; decoder.More(); number++ {
		more, bad := rd.nextRecord(decoder, nextLine(), number)
		if bad != nil {
			bad.cause = fmt.Sprintf("record %d: %s", number, bad.cause)
			return nil, bad
		}
		rows = append(rows, more...)
		if len(rows) > maxLines {
			return nil, errAt(line, "the file is over the limit of %d prompts", maxLines)
		}
	}
	if isList {
		if end, _ := decoder.Token(); end != json.Delim(']') {
			return nil, errAt(nextLine(), "the list has no ] at its end; is the file cut short?")
		}
	}
	last := nextLine()
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errAt(last, "there is more after the last record; put all records in one list")
	}
	return rows, nil
}

func (rd Reader) nextRecord(decoder *json.Decoder, line, number int) ([]row, *lineError) {
	var raw json.RawMessage
	if err := decoder.Decode(&raw); err != nil {
		return nil, errAt(line, "not whole JSON: %v", err)
	}
	switch {
	case len(raw) > maxLine:
		return nil, errAt(line, "it is over the limit of 8 MiB")
	case raw[0] == '"':
		text, _ := scalar(raw)
		return []row{{line: line, input: text}}, nil
	case raw[0] != '{':
		return nil, errAt(line, `it must be a string, or an object such as {"input": "Xin chào"}`)
	}
	return rd.recordRows(line, number, raw)
}

// A record is one JSON object, by the names of its fields in small letters.
type record map[string]json.RawMessage

// recordRows gives the prompts of one JSON object. No two objects of a file have the same number.
func (rd Reader) recordRows(line, number int, data []byte) ([]row, *lineError) {
	var written record
	if err := json.Unmarshal(data, &written); err != nil {
		return nil, errAt(line, "not one whole JSON object: %v", err)
	}
	var names []string
	all, known := record{}, cells{}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		name := columnName(key)
		names = append(names, name)
		all[name] = written[key]
		if cell, ok := scalar(written[key]); ok && rd.fieldOf(name) != "" {
			known[rd.fieldOf(name)] = cell
		}
	}
	if rd.Column != "" {
		chosen, found := all[columnName(rd.Column)]
		if !found {
			return nil, rd.noPrompt(line, "field", names)
		}
		all = record{"input": chosen, "turns": chosen}
	}
	// A trace has the request of one turn, and names its thread.
	if request := all["input"]; !known.has("input") && known.first(threadFields) != "" && messagesIn(request) != nil {
		known["input"] = string(request)
	}
	// A record that holds a whole conversation is a thread by itself.
	thread := row{line: line, at: known["at"], conversation: ownThread("record", number)}
	if messages := all.messages(); messages != nil && known["input"] == "" {
		return chatRows(thread, messages)
	}
	for _, name := range []string{"input", "instruction", "conversation", "at"} {
		if _, found := all[name]; found && !known.has(name) {
			return nil, errAt(line, "%q is neither a string nor a number", name)
		}
	}
	if !known.hasPrompt() {
		return nil, rd.noPrompt(line, "field", names)
	}
	return withHistory(thread, all["history"], known), rd.checkNames(line, names)
}

// ownThread is an id that no file can spell.
func ownThread(kind string, number int) string { return fmt.Sprint("\x00", kind, " ", number) }

// scalar gives the text of a JSON string, number or null.
func scalar(raw json.RawMessage) (text string, ok bool) {
	if raw[0] == '-' || (raw[0] >= '0' && raw[0] <= '9') {
		return string(raw), true // as written, since a float would round an id (Q2)
	}
	err := json.Unmarshal(raw, &text)
	return trim(text), err == nil
}

// withHistory puts the earlier turns of an Alpaca record, which are pairs of a question and its
// answer, before the record's own.
func withHistory(thread row, history json.RawMessage, known cells) (rows []row) {
	own := known.row(thread.line)
	var pairs [][2]string
	if !known.has("instruction") || json.Unmarshal(history, &pairs) != nil || len(pairs) == 0 {
		return []row{own}
	}
	for _, pair := range append(pairs, [2]string{own.input}) {
		thread.input = trim(pair[0])
		rows = append(rows, thread)
	}
	return rows
}
