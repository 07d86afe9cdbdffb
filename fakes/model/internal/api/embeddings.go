package api

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"
)

// Embeddings is OpenAI's embeddings. It is never streamed.
var Embeddings = &API{Name: "embeddings", Provider: OpenAI{}, Read: readEmbeddings, Whole: embeddingsWhole}

const (
	maxInputs = 2048
	// MaxDimensions is the size of the largest embedding.
	MaxDimensions = 4096
)

// vectorFormat describes the vectors to return.
type vectorFormat struct {
	seeds      []uint64 // a hash of each input, so that the same input gets the same vector
	dimensions int
	chosen     bool // whether the request chose the dimensions
	base64     bool
	single     bool // Gemini: one vector, not a list
}

func readEmbeddings(_ *url.URL, body []byte) (Request, error) {
	var given struct {
		Model          string          `json:"model"`
		Input          json.RawMessage `json:"input"`
		Dimensions     int             `json:"dimensions"`
		EncodingFormat string          `json:"encoding_format"`
	}
	if err := decode(body, &given); err != nil {
		return Request{}, err
	}
	usual := 1536
	if strings.HasSuffix(given.Model, "3-large") {
		usual = 3072
	}
	format := vectorFormat{
		dimensions: cmp.Or(given.Dimensions, usual), chosen: given.Dimensions != 0,
		base64: given.EncodingFormat == "base64",
	}
	inputs, err := splitInputs(given.Input)
	if err != nil {
		return Request{}, err
	}
	return format.request(given.Model, inputs)
}

// request returns the request for the vectors of these inputs.
func (f vectorFormat) request(model string, inputs []json.RawMessage) (Request, error) {
	if f.dimensions < 1 || f.dimensions > MaxDimensions {
		return Request{}, fmt.Errorf("dimensions must be from 1 to %d", MaxDimensions)
	}
	var text strings.Builder
	for _, input := range inputs {
		hash := fnv.New64a()
		hash.Write(input)
		f.seeds = append(f.seeds, hash.Sum64())
		text.WriteString(textOf(input))
	}
	return Request{
		Format:   Format{Model: model, vectors: f},
		Messages: []Message{{Role: User, Text: text.String()}},
	}, nil
}

// SetDimensions gives embeddings this size, unless it is 0 or the request chose one.
func (f *Format) SetDimensions(n int) {
	if n > 0 && !f.vectors.chosen {
		f.vectors.dimensions = n
	}
}

// tokenizer is that of OpenAI's embeddings. It takes some megabytes, so it is made when it is first needed.
var tokenizer = sync.OnceValue(codec.NewCl100kBase)

// textOf lets markers be found in an input. LangChain sends its text as the numbers of its tokens.
func textOf(input json.RawMessage) string {
	var tokens []uint
	if json.Unmarshal(input, &tokens) != nil {
		return string(input)
	}
	text, _ := tokenizer().Decode(tokens) // those of another tokenizer hold no marker that we could find
	return text
}

// splitInputs takes a string, a list of token numbers, or a list of either.
func splitInputs(input json.RawMessage) ([]json.RawMessage, error) {
	var list []json.RawMessage
	if len(input) > 0 && input[0] == '"' {
		return append(list, input), nil
	}
	if err := json.Unmarshal(input, &list); err != nil || len(list) == 0 {
		return nil, errors.New("input must be a string, or a list that is not empty")
	}
	if first := list[0][0]; first != '"' && first != '[' {
		return []json.RawMessage{input}, nil
	}
	if len(list) > maxInputs {
		return nil, fmt.Errorf("input may hold %d items", maxInputs)
	}
	return list, nil
}

func embeddingsWhole(a *Answer) string {
	items := make([]string, len(a.vectors.seeds))
	for i, seed := range a.vectors.seeds {
		items[i] = fmt.Sprintf(`{"object":"embedding","index":%d,"embedding":%s}`, i, a.vectors.encode(seed))
	}
	return fmt.Sprintf(`{"object":"list","data":[%s],"model":%s,"usage":{"prompt_tokens":%d,"total_tokens":%d}}`,
		strings.Join(items, ","), quote(a.Model), a.TokensIn, a.TokensIn)
}

// encode returns a random vector of length 1, as JSON.
func (f vectorFormat) encode(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	vector := make([]float32, f.dimensions)
	var squares float64
	for i := range vector {
		x := random.NormFloat64()
		vector[i] = float32(x)
		squares += x * x
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	// Neither encoding can fail on finite numbers.
	if f.base64 {
		packed, _ := binary.Append(nil, binary.LittleEndian, vector)
		return quote(base64.StdEncoding.EncodeToString(packed))
	}
	list, _ := json.Marshal(vector)
	return string(list)
}
