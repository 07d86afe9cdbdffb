package adapter

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/base/plain"
	"fptload/internal/console/history"
)

// This file reads what an adapter's functions return. Another shape or word is thrown as an error.
// Keys that we do not read are allowed, so that an adapter can spread what its console sent.

const (
	maxItems = 1_000_000
	maxID    = 1024
	// maxExact is the largest integer that JavaScript tells apart from its neighbors.
	maxExact = 1<<53 - 1
)

var (
	endStates = []string{history.Succeeded, history.TurnFailed, history.TimedOut, history.Cancelled}
	states    = append([]string{history.Running, history.Awaiting}, endStates...)
	endings   = append([]string{"error"}, endStates...)
	kinds     = []string{"text", "reasoning", "tool_call", "tool_result", "pause"}
)

func requireObject(v js.Value) js.Value {
	if !v.IsObject() || v.IsArray() {
		v.Fail("give an object, not " + describe(v))
	}
	if _, isPromise := goja.AssertFunction(v.Get("then").Raw); isPromise {
		v.Fail("the functions of an adapter must not be async")
	}
	return v
}

func describe(v js.Value) string {
	switch {
	case v.Raw == nil:
		return "undefined"
	case v.IsArray():
		return "an array"
	case v.IsObject():
		return "an object"
	case goja.IsString(v.Raw):
		return `"` + plain.Excerpt(v.Raw.String(), 40) + `"`
	}
	return v.Raw.String()
}

func readWord(v js.Value, words []string) string {
	if v.Given() && goja.IsString(v.Raw) {
		if i := slices.Index(words, v.Raw.String()); i >= 0 {
			return words[i]
		}
	}
	v.Fail(fmt.Sprintf("give one of %s, not %s", strings.Join(words, ", "), describe(v)))
	return ""
}

// readID reads an id, which may be a string or a whole number.
func readID(v js.Value) string {
	id := readOptionalID(v)
	if id == "" {
		v.Fail("give an id, not " + describe(v))
	}
	return id
}

func readOptionalID(v js.Value) string {
	switch {
	case !v.Given():
		return ""
	case goja.IsNumber(v.Raw): // a larger one has already lost its last digits
		return strconv.FormatInt(v.Count(-maxExact, maxExact), 10)
	case len(v.Text()) > maxID:
		v.Fail(fmt.Sprintf("an id has at most %d bytes", maxID))
	}
	return v.Text()
}

func readIDs(v js.Value) []string {
	ids := []string{}
	for _, item := range v.Items(maxItems) {
		ids = append(ids, readID(item))
	}
	return ids
}

// readInteger also takes the string that stands for an integer past 2^53.
func readInteger(v js.Value, least int64) int {
	if v.Given() && goja.IsString(v.Raw) {
		if n, err := strconv.ParseInt(v.Text(), 10, 0); err == nil && n >= least {
			return int(n)
		}
	}
	return int(v.Count(least, min(maxExact, math.MaxInt)))
}

func readBlock(v js.Value) history.Block {
	return history.Block{
		Seq:    readInteger(requireObject(v).Get("seq"), 1),
		Kind:   readWord(v.Get("kind"), kinds),
		Text:   v.Get("text").Text(),
		Served: v.Get("served").Given() && v.Get("served").Raw.ToBoolean(),
	}
}

func readConversation(v js.Value, reply *Reply) { reply.Conversation = readID(v.Get("conversation")) }

func readTurn(v js.Value, reply *Reply) { reply.Turn = readID(v.Get("turn")) }

func readStored(v js.Value, reply *Reply) {
	stored := &history.Stored{
		Status: readWord(v.Get("status"), states),
		Code:   readOptionalID(v.Get("code")),
		Blocks: []history.Block{},
	}
	for _, item := range v.Get("blocks").Items(maxItems) {
		stored.Blocks = append(stored.Blocks, readBlock(item))
	}
	if runs := v.Get("runIds"); runs.Given() {
		stored.RunIDs = readIDs(runs)
	}
	reply.Stored = stored
	reply.PauseID = readOptionalID(v.Get("pauseId"))
}

func readHistory(v js.Value, reply *Reply) {
	reply.Turns = readIDs(v.Get("turns"))
	if title := v.Get("title"); title.Given() {
		reply.Title = new(title.Text())
	}
}

func readRows(v js.Value, reply *Reply) {
	for _, item := range v.Get("rows").Items(maxItems) {
		reply.Rows = append(reply.Rows, readInteger(item, 0))
	}
}

func readClocks(v js.Value, reply *Reply) {
	read := func(key string) history.Millis {
		if !v.Get(key).Given() {
			return 0
		}
		return history.Millis(v.Get(key).Number(0, float64(js.Year.Milliseconds())))
	}
	reply.Clocks = history.Deadlines{
		Window:  read("readerWindowMs"),
		Ceiling: read("ceilingMs"),
		Reaper:  read("reaperMs"),
	}
}
