package agent

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"fptload/fakes/internal/share"
)

const (
	behaviorHeader = "X-Fake-Behavior"
	maxChoices     = 16 // a bound on what one request can make the agent build
	maxDuration    = 24 * time.Hour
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
type argument struct {
	form     string
	fallback string
	parse    func(string) (value, error)
}

type value struct {
	word     string
	status   int
	duration time.Duration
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
		{"Defects of /health and authentication (not per request)", beforeAuth, authBehaviors},
	}
}

// Behaviors returns the list of behaviors as text for people: a heading for each
// group, and under it an indented line for each behavior.
func Behaviors() string {
	var list strings.Builder
	for _, g := range catalogue() {
		fmt.Fprintf(&list, "\n%s\n", g.title)
		for _, b := range g.behaviors {
			name, about := b.name, b.about
			if b.arg.parse != nil {
				name += "[=" + b.arg.fallback + "]"
			}
			if strings.Contains(b.arg.form, "|") {
				about += " (" + b.arg.form + ")"
			}
			fmt.Fprintf(&list, "  %-26s %s\n", name, about)
		}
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
	for spec := range strings.SplitSeq(specs, ",") {
		spec = strings.TrimSpace(spec)
		if spec == "" {
			continue
		}
		ch, err := parseChoice(spec)
		if err != nil {
			return nil, fmt.Errorf("behavior %.60q: %w", spec, err)
		}
		choices = append(choices, ch)
		if len(choices) > maxChoices {
			return nil, fmt.Errorf("more than %d behaviors at once", maxChoices)
		}
	}
	return choices, nil
}

func parseChoice(spec string) (choice, error) {
	spec, part, shared := strings.Cut(strings.ToLower(spec), "@")
	name, arg, given := strings.Cut(spec, "=")
	ch, err := lookup(strings.TrimSpace(name))
	if err != nil {
		return ch, err
	}
	if shared {
		ch.share, err = share.Parse(strings.TrimSpace(part))
		if err != nil {
			return ch, err
		}
	}
	if ch.arg.parse == nil {
		if given {
			return ch, fmt.Errorf("%s takes no argument", ch.name)
		}
		return ch, nil
	}
	if !given {
		arg = ch.arg.fallback
	}
	ch.value, err = ch.arg.parse(strings.TrimSpace(arg))
	if err != nil {
		return ch, fmt.Errorf("%s takes %s, as in %s=%s", ch.name, ch.arg.form, ch.name, ch.arg.fallback)
	}
	return ch, nil
}

func lookup(name string) (choice, error) {
	var names []string
	for _, g := range catalogue() {
		for _, b := range g.behaviors {
			if b.name == name {
				return choice{behavior: b, stage: g.stage, share: 1}, nil
			}
			names = append(names, b.name)
		}
	}
	name = fmt.Sprintf("%.60s", name)
	nearest := slices.MinFunc(names, func(a, b string) int {
		return levenshtein.ComputeDistance(name, a) - levenshtein.ComputeDistance(name, b)
	})
	return choice{}, fmt.Errorf("unknown; the nearest is %q, and fptload fake agent --list shows them all", nearest)
}

var errArgument = errors.New("bad argument")

func duration(fallback string) argument {
	return argument{"a duration up to 24h", fallback, func(text string) (value, error) {
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 || d > maxDuration {
			return value{}, errArgument
		}
		return value{duration: d}, nil
	}}
}

func status(fallback string) argument {
	return argument{"an HTTP status from 300 to 599", fallback, func(text string) (value, error) {
		code, err := strconv.Atoi(text)
		if err != nil || code < 300 || code > 599 {
			return value{}, errArgument
		}
		return value{status: code}, nil
	}}
}

// oneOf takes one of words, by default the first.
func oneOf(words ...string) argument {
	return argument{strings.Join(words, "|"), words[0], func(text string) (value, error) {
		if !slices.Contains(words, text) {
			return value{}, errArgument
		}
		return value{word: text}, nil
	}}
}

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
