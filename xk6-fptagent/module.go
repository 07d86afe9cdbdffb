// Package fptagent is k6/x/fptagent: what a script sees of an agent. It runs on
// fptload's own runtime, and does not load into k6. index.d.ts is its reference.
package fptagent

import (
	"context"
	_ "embed"
	"net/http"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/record"
	"fptload/internal/traffic/attachment"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// Typings is index.d.ts.
//
//go:embed index.d.ts
var Typings string

// Host is the user whose script imports the module. Its methods may throw into the script.
type Host interface {
	Runtime() *goja.Runtime
	// Declare is called for each new Agent, with the settings that the script gave it.
	Declare(own client.Config)
	// Open gives the run's engine, and the flags' client changed by own, except for own's headers.
	// It throws if nothing may be sent now, and that error calls the script's call what.
	Open(what string, own client.Config) (*engine.Engine, *client.Client)
	// Header reads request headers, and keeps their values out of messages.
	Header(js.Value) http.Header
	// Tags adds a script's tags to those that are in force.
	Tags(js.Value) record.Tags
	// Play plays a turn. It does not return if the iteration is over.
	Play(*engine.Conversation, *engine.Turn) contract.Verdict
	// Wait runs a call that blocks. It does not return if the iteration is over.
	Wait(func(context.Context))
	// Callback runs the script's code from inside Play.
	Callback(func())
	// Prompts is the conversation that belongs to this iteration.
	Prompts(turns int) []prompts.Prompt
}

// Exports makes each name that the module exports.
func Exports() map[string]func(Host) goja.Value {
	return map[string]func(Host) goja.Value{
		"Agent": agentClass, "prompt": promptFunc, "prompts": promptsFunc, "sampleAttachment": sampleAttachmentFunc,
	}
}

func sampleAttachmentFunc(host Host) goja.Value {
	rt := host.Runtime()
	return rt.ToValue(func(goja.FunctionCall) goja.Value {
		file, err := attachment.Sample()
		if err != nil {
			js.Throw(rt, err.Error())
		}
		return js.NewObject(rt).With("url", file.URL).With("name", file.Name).
			With("mime", file.MIME).With("sizeBytes", file.SizeBytes).Object
	})
}

const maxTurns = 10_000

func promptFunc(host Host) goja.Value {
	rt := host.Runtime()
	return rt.ToValue(func(goja.FunctionCall) goja.Value { return rt.ToValue(host.Prompts(0)[0].Input) })
}

func promptsFunc(host Host) goja.Value {
	rt := host.Runtime()
	return rt.ToValue(func(call goja.FunctionCall) goja.Value {
		var inputs []string
		turns := js.Named(rt, "prompts", call.Argument(0)).CountOr(0, 1, maxTurns)
		for _, p := range host.Prompts(int(turns)) {
			inputs = append(inputs, p.Input)
		}
		return js.From(rt, inputs)
	})
}
