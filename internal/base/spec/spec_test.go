package spec

import (
	"strings"
	"testing"
	"time"
)

type row Form

func (r row) Form() Form { return Form(r) }

func table(loose bool) Table[row] {
	return Table[row]{
		Noun: "fault", Loose: loose,
		Kinds: []row{
			{"stall", "a pause", []Setting{{Name: "for", Default: "5s", Unit: Duration}, {Name: "path", Default: "/"}}},
			{"hang", "no answer", nil},
		},
		Common: []Setting{{Name: "share", Default: "100%", Unit: Share}},
	}
}

func TestStrictAndLooseTables(t *testing.T) {
	for _, c := range []struct{ text, strict, loose string }{
		{"Stall: 2s, share = 30%", "for=2s,share=30%", "for=2s,share=30%"},
		{"stall,path=/Runs", "path=/Runs", "path=/runs"},
		{"stall=2 S", `stall: for: cannot read "2"; write it like 500ms or 2s`, "for=2s"},
		{"stall=1s,for=2s", "stall: for is given twice", "for=2s"},
		{"stall=", "", "stall: for has no value"},
		{"hang=1", "hang: it takes no value", "hang: it takes no value"},
		{"=1", "no fault is named; write it like stall=5s,path=/", "no fault is named; write it like stall=5s,path=/"},
	} {
		for loose, want := range map[bool]string{false: c.strict, true: c.loose} {
			_, values, err := table(loose).Parse(c.text)
			got := strings.Join(values.Given(), ",")
			if err != nil {
				got = err.Error()
			}
			if got != want {
				t.Errorf("%q, loose %v: got %q, want %q", c.text, loose, got, want)
			}
		}
	}
}

func TestAValueIsTheGivenOneOrTheDefault(t *testing.T) {
	_, values, _ := table(false).Parse("stall,share=0.3")
	shorter := values.With("for", "1s")
	if values.Get("for").Duration() != 5*time.Second || shorter.Get("for").Duration() != time.Second {
		t.Errorf("got %v, and then %v", values.Get("for"), shorter.Get("for"))
	}
	if share := values.Get("share").Share(); share != 0.3 {
		t.Errorf("the share is %v", share)
	}
}

func TestHelpSpellsOutTheDefaults(t *testing.T) {
	const want = "  stall=5s,path=/            a pause\n  hang                       no answer\n"
	if got := Help(table(false).Kinds); got != want {
		t.Errorf("got\n%s", got)
	}
}
