package agent

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"fptload/internal/base/spec"
)

const (
	behaviorHeader = "X-Fake-Behavior"
	maxChoices     = 16 // a bound on what one request can make the agent build
)

// marker finds behaviors in a turn's input, which is all that a console passes on.
var marker = regexp.MustCompile(`\[fake:([^\]]*)\]`)

// A stage is when a behavior acts.
type stage int

const (
	inTurn     stage = iota
	beforeAuth       // the caller is not authenticated yet, so a request cannot ask for these
)

type behavior struct {
	name  string
	arg   argument
	about string
	apply func(*call, value)
}

// An argument is what may follow "=". The zero argument takes nothing.
type argument spec.Setting

// value is what was given for an argument.
type value = spec.Value

// Form implements spec.Kind.
func (b behavior) Form() spec.Form {
	form := spec.Form{Name: b.name, About: b.about}
	if b.arg.Name != "" {
		form.Settings = []spec.Setting{spec.Setting(b.arg)}
	}
	if b.arg.OneOf != nil {
		form.About += " (" + strings.Join(b.arg.OneOf, "|") + ")"
	}
	return form
}

// A choice is a behavior that was asked for, with its argument and its share of the turns.
type choice struct {
	behavior
	stage stage
	value value
	share float64
}

type group struct {
	title     string
	stage     stage
	behaviors []behavior
}

func catalogue() []group {
	return []group{
		{"Well-behaved", inTurn, validBehaviors},
		{"Causes of TTFB_TIMEOUT", inTurn, lateBehaviors},
		{"Other error codes", inTurn, failingBehaviors},
		{"Findings", inTurn, findingBehaviors},
		{"Defects that fptload check looks for", inTurn, checkBehaviors},
		{"Defects that show with a model, as rerun and ignore-cancel do", inTurn, modelBehaviors},
		{"Defects that show with --steps", inTurn, stepBehaviors},
		{"Defects of /health and authentication (not per request)", beforeAuth, authBehaviors},
	}
}

// Behaviors returns the list of behaviors as text for people: a heading for each
// group, and under it an indented line for each behavior.
func Behaviors() string {
	var list strings.Builder
	for _, g := range catalogue() {
		fmt.Fprintf(&list, "\n%s\n%s", g.title, spec.Help(g.behaviors))
	}
	return list.String()[1:]
}

// adopt applies the choices of one stage. Each is applied with the probability of its share.
func (c *call) adopt(choices []choice, at stage) {
	for _, ch := range choices {
		if ch.stage == at && (ch.share == 1 || c.random.Float64() < ch.share) {
			ch.apply(c, ch.value)
		}
	}
}

// requested returns the behaviors that one request asks for, and its input without their markers.
func requested(h http.Header, input string) ([]choice, string, error) {
	specs := slices.Clone(h.Values(behaviorHeader))
	for _, match := range marker.FindAllStringSubmatch(input, maxChoices+1) {
		specs = append(specs, match[1])
	}
	choices, err := parseChoices(strings.Join(specs, ","))
	if i := slices.IndexFunc(choices, func(ch choice) bool { return ch.stage == beforeAuth }); i >= 0 {
		err = fmt.Errorf("behavior %s cannot be asked for by a request; start the agent with it", choices[i].name)
	}
	return choices, marker.ReplaceAllString(input, ""), err
}

// parseChoices reads NAME[=ARG][@SHARE], any number of them, with commas between.
func parseChoices(specs string) ([]choice, error) {
	var choices []choice
	for text := range strings.SplitSeq(specs, ",") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		ch, err := parseChoice(text)
		if err != nil {
			return nil, err
		}
		choices = append(choices, ch)
		if len(choices) > maxChoices {
			return nil, fmt.Errorf("more than %d behaviors at once", maxChoices)
		}
	}
	return choices, nil
}

func parseChoice(text string) (choice, error) {
	text, share, shared := strings.Cut(text, "@")
	ch, values, err := table().Parse(text)
	if err != nil {
		return ch, err
	}
	ch.value = values.Get(ch.arg.Name)
	if shared {
		ch.share, err = spec.ParseShare(strings.TrimSpace(share))
		if err != nil {
			return ch, fmt.Errorf("%s: share: %w", ch.name, err)
		}
	}
	return ch, nil
}

// table has each behavior as a choice for every turn.
var table = sync.OnceValue(func() spec.Table[choice] {
	all := spec.Table[choice]{Noun: "behavior", Loose: true}
	for _, g := range catalogue() {
		for _, b := range g.behaviors {
			all.Kinds = append(all.Kinds, choice{behavior: b, stage: g.stage, share: 1})
		}
	}
	return all
})

func duration(preset string) argument {
	return argument{Name: "time", Default: preset, Unit: spec.Duration, Most: "24h"}
}

func status(preset string) argument {
	return argument{Name: "code", Default: preset, Unit: spec.Count, Least: "300", Most: "599"}
}

// oneOf takes one of words, by default the first.
func oneOf(words ...string) argument { return argument{Name: "kind", Default: words[0], OneOf: words} }

// edit changes the turn's script, once the reply has been composed.
func (c *call) edit(change func(script) script) { c.edits = append(c.edits, change) }

// edits is a behavior that only changes the script.
func edits(change func(script, value) script) func(*call, value) {
	return func(c *call, v value) { c.edit(func(s script) script { return change(s, v) }) }
}

// adds is a behavior that sends these lines of data before the turn ends.
func adds(lines ...string) func(*call, value) {
	return edits(func(s script, _ value) script {
		for _, line := range lines {
			s = s.beforeEnd(data(line))
		}
		return s
	})
}
