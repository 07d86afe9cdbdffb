package result

// Capacity is the answer of a capacity search, in turns a second.
type Capacity struct {
	Pass float64 `json:"pass"`
	Fail float64 `json:"fail"`
}
