package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
)

// EmbedContent is Gemini's embedContent and batchEmbedContents.
var EmbedContent = &API{Name: Embeddings.Name, Provider: Google{}, Read: readEmbedContent, Whole: embedContentWhole}

type embedRequest struct {
	Content    json.RawMessage `json:"content"`
	Dimensions int             `json:"outputDimensionality"`
}

func readEmbedContent(target *url.URL, body []byte) (Request, error) {
	var given struct {
		embedRequest
		Requests []embedRequest `json:"requests"`
	}
	if err := decode(body, &given); err != nil {
		return Request{}, err
	}
	single := strings.HasSuffix(target.Path, ":embedContent")
	if single {
		given.Requests = []embedRequest{given.embedRequest}
	}
	if len(given.Requests) == 0 || len(given.Requests) > maxInputs {
		return Request{}, fmt.Errorf("requests must hold 1 to %d items", maxInputs)
	}
	var inputs []json.RawMessage
	for _, item := range given.Requests {
		inputs = append(inputs, item.Content)
	}
	wanted := given.Requests[0].Dimensions
	format := vectorFormat{dimensions: cmp.Or(wanted, 3072), chosen: wanted != 0, single: single}
	return format.request("", inputs)
}

func embedContentWhole(a *Answer) string {
	var items []string
	for _, seed := range a.vectors.seeds {
		items = append(items, `{"values":`+a.vectors.encode(seed)+`}`)
	}
	if a.vectors.single {
		return `{"embedding":` + strings.Join(items, "") + `}`
	}
	return `{"embeddings":[` + strings.Join(items, ",") + `]}`
}
