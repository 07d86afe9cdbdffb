package script

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"maps"
	"slices"

	"github.com/dop251/goja"
	"github.com/google/uuid"

	"fptload/internal/base/input/js"
)

// This file has k6/encoding, k6/crypto and the global crypto.

var encodingModule = module{"b64encode": function((*user).encodeBase64), "b64decode": function((*user).decodeBase64)}

var base64Alphabets = map[string]*base64.Encoding{
	"std": base64.StdEncoding, "rawstd": base64.RawStdEncoding,
	"url": base64.URLEncoding, "rawurl": base64.RawURLEncoding,
}

func (u *user) base64Alphabet(given goja.Value) *base64.Encoding {
	return base64Alphabets[choice(u.named("encoding", given), "std", "std", "rawstd", "url", "rawurl")]
}

func (u *user) encodeBase64(call goja.FunctionCall) goja.Value {
	data := u.named("b64encode", call.Argument(0)).Bytes()
	return u.rt.ToValue(u.base64Alphabet(call.Argument(1)).EncodeToString(data))
}

func (u *user) decodeBase64(call goja.FunctionCall) goja.Value {
	given := u.named("b64decode", call.Argument(0))
	data, err := u.base64Alphabet(call.Argument(1)).DecodeString(given.Text())
	given.Must(err)
	if u.named("format", call.Argument(2)).TextOr("") == "s" {
		return u.rt.ToValue(string(data))
	}
	return u.rt.ToValue(u.rt.NewArrayBuffer(data))
}

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	"sha512_224": sha512.New512_224, "sha512_256": sha512.New512_256,
}

func cryptoModule() module {
	m := module{
		"hmac": function(func(u *user, call goja.FunctionCall) goja.Value {
			sum := u.newHMAC(call)
			sum.Write(u.named("data", call.Argument(2)).Bytes())
			return u.digest(sum, call.Argument(3))
		}),
		"createHMAC": function(func(u *user, call goja.FunctionCall) goja.Value { return u.hasher(u.newHMAC(call)) }),
		"createHash": function(func(u *user, call goja.FunctionCall) goja.Value {
			return u.hasher(u.hashNamed(call.Argument(0))())
		}),
		"hexEncode": function(func(u *user, call goja.FunctionCall) goja.Value {
			return u.rt.ToValue(hex.EncodeToString(u.named("hexEncode", call.Argument(0)).Bytes()))
		}),
		"randomBytes": function(func(u *user, call goja.FunctionCall) goja.Value {
			data := make([]byte, u.named("randomBytes", call.Argument(0)).Count(1, maxResponse))
			rand.Read(data)
			return u.rt.ToValue(u.rt.NewArrayBuffer(data))
		}),
	}
	for name, newHash := range hashes {
		m[name] = function(func(u *user, call goja.FunctionCall) goja.Value {
			sum := newHash()
			sum.Write(u.named(name, call.Argument(0)).Bytes())
			return u.digest(sum, call.Argument(1))
		})
	}
	return m
}

var hashNames = slices.Sorted(maps.Keys(hashes))

func (u *user) hashNamed(given goja.Value) func() hash.Hash {
	return hashes[choice(u.named("algorithm", given), "", hashNames...)]
}

// newHMAC reads the arguments (algorithm, key).
func (u *user) newHMAC(call goja.FunctionCall) hash.Hash {
	key := u.named("key", call.Argument(1))
	if !key.IsObject() {
		u.masker.Learn(key.Text())
	}
	return hmac.New(u.hashNamed(call.Argument(0)), key.Bytes())
}

func (u *user) hasher(sum hash.Hash) goja.Value {
	return js.NewObject(u.rt).
		With("update", func(data goja.Value) { sum.Write(u.named("update", data).Bytes()) }).
		With("digest", func(encoding goja.Value) goja.Value { return u.digest(sum, encoding) }).Object
}

var digestEncodings = map[string]func([]byte) string{
	"hex":          hex.EncodeToString,
	"base64":       base64.StdEncoding.EncodeToString,
	"base64url":    base64.URLEncoding.EncodeToString,
	"base64rawurl": base64.RawURLEncoding.EncodeToString,
}

func (u *user) digest(sum hash.Hash, given goja.Value) goja.Value {
	encoding := choice(u.named("encoding", given), "", "hex", "base64", "base64url", "base64rawurl", "binary")
	if encode := digestEncodings[encoding]; encode != nil {
		return u.rt.ToValue(encode(sum.Sum(nil)))
	}
	return u.rt.ToValue(u.rt.NewArrayBuffer(sum.Sum(nil)))
}

func webCrypto(u *user) goja.Value {
	fill := func(array goja.Value) goja.Value {
		given := u.named("getRandomValues", array)
		if !given.IsBinary() {
			given.Fail("give a typed array, such as new Uint8Array(16)")
		}
		rand.Read(given.Bytes())
		return array
	}
	return js.NewObject(u.rt).With("randomUUID", uuid.NewString).With("getRandomValues", fill).Object
}
