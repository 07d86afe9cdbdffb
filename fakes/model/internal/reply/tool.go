package reply

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"fptload/fakes/model/internal/api"
)

// chooseTool returns the tool to call, or the zero Tool. The agent really runs it, so the model
// calls only what the user has allowed, or what the agent leaves no choice about.
func (s Style) chooseTool(r api.Request, c Context, random *rand.Rand) (api.Tool, error) {
	offered := offered(r)
	if len(offered) == 0 {
		return api.Tool{}, nil
	}
	allowed := s.allowed(offered)

	if r.Choice.Required {
		return s.requiredTool(offered, allowed, c)
	}
	// A tool's result gets an answer, so that loops end.
	if len(allowed) == 0 || c.hasResult || s.OnlyTool != nil || random.Float64() >= s.ToolShare {
		return api.Tool{}, nil
	}
	if len(s.Tools) == 0 {
		return allowed[0], nil
	}
	return allowed[random.IntN(len(allowed))], nil
}

// allowed lists the offered tools that the user lets the model call, in the order in which they were named.
func (s Style) allowed(offered []api.Tool) (allowed []api.Tool) {
	if len(s.Tools) == 0 && s.ToolShare > 0 {
		return offered
	}
	for _, name := range s.Tools {
		if tool := named(offered, name); tool.Name != "" {
			allowed = append(allowed, tool)
		}
	}
	return allowed
}

// requiredTool chooses when the request requires a call.
func (s Style) requiredTool(offered, allowed []api.Tool, c Context) (api.Tool, error) {
	if len(offered) == 1 {
		return offered[0], nil
	}
	if len(allowed) == 0 {
		var names []string
		for _, tool := range offered {
			names = append(names, tool.Name)
		}
		return api.Tool{}, fmt.Errorf("the agent requires a call of one of its tools (%.500s), "+
			"and the fake model calls none that you did not name", strings.Join(names, ", "))
	}

	last := allowed[len(allowed)-1]
	if len(s.Tools) == 0 && c.hasResult {
		slices.Reverse(allowed) // the tool that ends such a loop usually comes last
	}
	for _, tool := range allowed {
		if !slices.Contains(c.called, tool.Name) {
			return tool, nil
		}
	}
	return last, nil
}

// offered are the tools that a request lets the model call.
func offered(r api.Request) []api.Tool {
	return slices.DeleteFunc(slices.Clone(r.Tools), func(t api.Tool) bool {
		return r.Choice.None || len(r.Choice.Only) > 0 && !slices.Contains(r.Choice.Only, t.Name)
	})
}

// named is the tool of that name, or the zero Tool.
func named(tools []api.Tool, name string) api.Tool {
	if at := slices.IndexFunc(tools, func(t api.Tool) bool { return t.Name == name }); at >= 0 {
		return tools[at]
	}
	return api.Tool{}
}

// Allows reports whether the user has named a tool, or has allowed all.
func (s Style) Allows(tool string) bool {
	return len(s.allowed([]api.Tool{{Name: tool}})) > 0 ||
		slices.ContainsFunc(s.Rules, func(rule Compiled) bool { return rule.Tool == tool })
}
