package secret

import (
	"hash/maphash"
	"iter"
	"slices"
)

const (
	prefixLength = 4
	// entryBytes is about what the maps of a set spend on one spelling.
	entryBytes = 64
)

var hashSeed = maphash.MakeSeed()

func hash(text string) uint64 { return maphash.String(hashSeed, text) }

// set finds any of many secrets in a text, in a time that does not grow with their number.
// It keeps hashes, since a secret has many spellings and some are long.
type set struct {
	secrets   map[uint64]bool
	spellings map[uint64]bool
	// lengths are those of the spellings that start with a prefix.
	lengths map[[prefixLength]byte][]int
	// starts has a bit for the first two bytes of each spelling, which rules out most places at once.
	starts *[1 << 16 / 64]uint64
	bytes  int
}

func (s *set) has(secret string) bool { return s.secrets[hash(secret)] }

// add takes a secret, and leaves out its spellings that are shorter than minLength.
func (s *set) add(secret string, minLength int) {
	if s.secrets == nil {
		s.secrets = map[uint64]bool{}
		s.spellings = map[uint64]bool{}
		s.lengths = map[[prefixLength]byte][]int{}
		s.starts = new([1 << 16 / 64]uint64)
	}
	s.secrets[hash(secret)] = true
	s.bytes += len(secret)
	for _, spelling := range spellings(secret) {
		if len(spelling) >= minLength {
			s.addSpelling(spelling)
		}
	}
}

func (s *set) addSpelling(spelling string) {
	key := hash(spelling)
	if s.spellings[key] {
		return
	}
	s.spellings[key] = true
	s.bytes += entryBytes

	word, bit := startBit(spelling)
	s.starts[word] |= bit
	prefix := prefixOf(spelling)
	if !slices.Contains(s.lengths[prefix], len(spelling)) {
		s.lengths[prefix] = append(s.lengths[prefix], len(spelling))
	}
}

func startBit(text string) (word int, bit uint64) {
	pair := int(text[0])<<8 | int(text[1])
	return pair / 64, 1 << (pair % 64)
}

func prefixOf(text string) (prefix [prefixLength]byte) {
	copy(prefix[:], text)
	return prefix
}

// find yields the start and the end of each occurrence in text, overlapping ones too.
// If text was cut, whatever begins like a spelling that is too long to fit counts as one.
func (s *set) find(text string, cut bool) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		if s.starts == nil {
			return
		}
		for start := 0; start+prefixLength <= len(text); start++ {
			if word, bit := startBit(text[start:]); s.starts[word]&bit == 0 {
				continue
			}
			for _, length := range s.lengths[prefixOf(text[start:])] {
				end := min(start+length, len(text))
				cutOff := cut && end-start < length
				if !cutOff && !s.spellings[hash(text[start:end])] {
					continue
				}
				if !yield(start, end) {
					return
				}
			}
		}
	}
}
