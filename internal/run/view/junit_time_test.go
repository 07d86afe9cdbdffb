package view

import (
	"strings"
	"testing"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
)

func TestEveryJUnitCaseHasATime(t *testing.T) {
	r := result.New("check", "here")
	r.Own = []record.Check{{ID: "a", Status: record.Pass}, {ID: "b", Status: record.Fail}}
	verdict.Decide(r)
	files, err := Files(r)
	data := files[JUnitFile]
	if err != nil || strings.Count(string(data), `classname="fptload.check" time="0.000"`) != 2 {
		t.Errorf("%v\n%s", err, data)
	}
}
