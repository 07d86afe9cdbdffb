package input

// Mistake is an error in what the user gave, as opposed to a failure of our own.
type Mistake struct{ error }

func (e Mistake) Unwrap() error { return e.error }

// Bad marks err, if there is one, as a Mistake.
func Bad(err error) error {
	if err == nil {
		return nil
	}
	return Mistake{err}
}
