package report

import (
	"strings"
	"testing"

	"fptload/internal/result"
)

func TestEveryJUnitCaseHasATime(t *testing.T) {
	r := result.NewRun("check", "here")
	r.Conclude([]result.Check{{ID: "a", Status: result.Pass}, {ID: "b", Status: result.Fail}})
	data, err := JUnit(r)
	if err != nil || strings.Count(string(data), `classname="fptload.check" time="0.000"`) != 2 {
		t.Errorf("%v\n%s", err, data)
	}
}
