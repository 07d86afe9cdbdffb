package send

import (
	"slices"
	"testing"

	"fptload/internal/base/secret"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

func TestASecretInPiecesIsNotShown(t *testing.T) {
	masker := new(secret.Masker)
	masker.Add("hush-hush")
	var shown []string
	options := client.Options{OnFrame: func(f contract.Frame) bool {
		shown = append(shown, f.Delta)
		return true
	}}
	flush := maskDeltas(masker, &options)
	for _, delta := range []string{"It", " is hu", "sh-h", "ush, or", " not"} {
		options.OnFrame(contract.Frame{Delta: delta})
	}
	want := []string{"It", " is **", "****", "***, or", " not"}
	if !slices.Equal(shown, want[:4]) {
		t.Errorf("before the end: %q", shown)
	}
	flush()
	if !slices.Equal(shown, want) {
		t.Errorf("%q", shown)
	}
}
