package secret

import (
	"encoding/base64"
	"strings"
	"unicode"
)

const (
	// pieceLength is the size of the pieces by which a part of a token is recognized.
	// Shorter pieces would match ordinary words.
	pieceLength = 12
	// maxPieces bounds the memory of a long token. Whoever cuts one keeps its start.
	maxPieces = 16
	// maxRespelled bounds the work on one secret. Servers refuse a header that is longer.
	maxRespelled = 64 << 10
)

// spellings lists the ways in which a secret may be written. It has no escaped ones, because there
// are too many of those: the Masker removes the escapes from the text.
func spellings(secret string) []string {
	if len(secret) > maxRespelled {
		return []string{secret}
	}
	all := []string{
		secret,
		// In a query, + and the space stand for each other.
		strings.ReplaceAll(secret, "+", " "),
		strings.ReplaceAll(secret, " ", "+"),
	}
	// A secret that has escapes of its own loses them together with the text.
	for plain, changed := unescape(secret); changed && len(all) < 3+maxEscapeLayers; {
		all = append(all, plain.text)
		plain, changed = unescape(plain.text)
	}
	all = append(all, inBase64(secret)...)
	return append(all, pieces(secret)...)
}

// inBase64 lists what a secret becomes inside a longer text in base64. That depends on where it
// starts in a group of three bytes. The characters that it shares with its neighbors are left out.
func inBase64(secret string) (all []string) {
	const bitsPerByte, bitsPerChar = 8, 6
	for before := range 3 {
		padded := append(make([]byte, before), secret...)
		first := (before*bitsPerByte + bitsPerChar - 1) / bitsPerChar
		end := len(padded) * bitsPerByte / bitsPerChar
		for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			all = append(all, alphabet.EncodeToString(padded)[first:end])
		}
	}
	return all
}

// pieces cuts a token up, so that it is hidden even if a server, or a limit of ours, has cut it short.
// A URL is not cut up, because most of it is no secret. Neither is text with spaces.
func pieces(secret string) (all []string) {
	notInToken := func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }
	isURL := strings.Contains(secret, "://")
	if len(secret) <= pieceLength || isURL || strings.ContainsFunc(secret, notInToken) {
		return nil
	}
	for at := 0; at+pieceLength <= len(secret) && len(all) < maxPieces; at += pieceLength {
		all = append(all, secret[at:at+pieceLength])
	}
	return append(all, secret[len(secret)-pieceLength:])
}
