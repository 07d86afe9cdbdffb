package input

import (
	"strings"
	"testing"
)

func TestShapeOf(t *testing.T) {
	for text, want := range map[string]JSONShape{
		`{"a":1,"b":"[[,\"[","c":{}}`: {Depth: 2, Items: 2},
		`[{"a":[1,2]},{},3]`:          {Depth: 3, Items: 5},
		`]],[[[`:                      {Depth: 3, Items: 3},
	} {
		if got := ShapeOf(text); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestAFileOfEmptyItemsIsRefusedBeforeItIsDecoded(t *testing.T) {
	for item, refused := range map[string]bool{"{},": true, "0,": true, `{"name":"a real item"},`: false} {
		var file struct{ Items []struct{ Name string } }
		err := Versioned("a.json", `{"format":1,"items":[`+strings.Repeat(item, 50_000)+"{}]}", "file", 1, &file)
		if (err != nil) != refused || refused && (file.Items != nil || !strings.Contains(err.Error(), "limit")) {
			t.Errorf("%s: %v, with %d items decoded", item, err, len(file.Items))
		}
	}
}
