package budget

import "testing"

// elsewhere stands for an agent off loopback. Nothing is dialled.
type elsewhere struct{}

func (elsewhere) Target() string { return "an agent" }
func (elsewhere) Loopback() bool { return false }

func TestAPreviewWarnsWhereARunIsRefused(t *testing.T) {
	var warned error
	b := New(0)
	b.Preview(func(err error) { warned = err })
	b.Expect(FreeTurns + 1)
	if err := b.Approve(elsewhere{}); err != nil || warned == nil || b.Bounds(elsewhere{}) {
		t.Errorf("got %v, and the warning %v", err, warned)
	}
}
