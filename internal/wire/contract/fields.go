package contract

import (
	"bytes"
	"encoding/json"
	"sync"

	"github.com/go-faster/jx"
)

// key is a top-level field that some rule looks at.
type key uint8

const (
	keyType key = iota
	keyMessageID
	keyDelta
	keyEventID
	keyRunID
	keyThreadID
	keyToolCallID
	keyToolCallName
	keyContent
	keyOutcome
	keyMessage
	keyStepName
	keyActivityType
	keyPatch
	keySnapshot
	keyName
	keyValue
	keyCount
)

var keyNames = [keyCount]string{
	"type", "messageId", "delta", "event_id", "run_id", "threadId", "toolCallId", "toolCallName", "content",
	"outcome", "message", "stepName", "activityType", "patch", "snapshot", "name", "value",
}

// fields holds each key's raw JSON, as a slice of the frame. A key that is absent or null is nil (S3).
type fields [keyCount][]byte

var fieldsPool = sync.Pool{New: func() any { return new(fields) }}

func borrowFields() *fields { return fieldsPool.Get().(*fields) }

func (f *fields) release() {
	*f = fields{}
	fieldsPool.Put(f)
}

// decode fills f, and reports whether data is exactly one JSON object. If a key is repeated, the last
// value counts. We cannot use encoding/json, which matches names in any letter case.
func (f *fields) decode(data []byte) bool {
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(data)
	read := bytes.IndexByte(data, '{') + 1
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		raw, err := d.Raw()
		read = offset(data, raw) + len(raw)
		for k := range keyNames {
			if string(name) == keyNames[k] {
				f[k] = present(raw)
				break
			}
		}
		return err
	})
	// jx stops at the object's end, so look for trailing data.
	return err == nil && string(bytes.Trim(data[read:], " \t\r\n")) == "}"
}

// offset returns the index in data at which slice starts. The two must share one array.
func offset(data, slice []byte) int { return cap(data) - cap(slice) }

// present returns raw without its leading white space, or nil if it is empty or null.
func present(raw []byte) []byte {
	for len(raw) > 0 && raw[0] <= ' ' {
		raw = raw[1:]
	}
	if len(raw) == 0 || raw[0] == 'n' {
		return nil
	}
	return raw
}

func (f *fields) text(k key) string { return text(f[k]) }

// shape is the type that a required field must have.
type shape string

const (
	aString   shape = "a string"
	anObject  shape = "an object"
	anArray   shape = "an array"
	aValue    shape = "any value but null"
	anOutcome shape = `an object whose "type" is "success" or "interrupt"`
)

func (s shape) fits(raw []byte) bool {
	if len(raw) == 0 {
		return false
	}
	switch s {
	case aString:
		return raw[0] == '"'
	case anObject:
		return raw[0] == '{'
	case anArray:
		return raw[0] == '['
	case anOutcome:
		kind := text(object(raw)["type"])
		return kind == "success" || kind == "interrupt"
	}
	return true
}

// unquote gives the content of a valid JSON string, using scratch when it has escapes.
func unquote(scratch *[]byte, raw []byte) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(raw)
	*scratch, _ = d.StrAppend((*scratch)[:0]) // decode has checked it
	return *scratch
}

// text, object and array read a value that is known to be valid JSON.
// For a value of another type, each returns its zero value.

func text(raw []byte) string {
	if !aString.fits(raw) {
		return ""
	}
	return string(unquote(new([]byte), raw))
}

func object(raw []byte) map[string]json.RawMessage {
	if !anObject.fits(raw) {
		return nil
	}
	members := map[string]json.RawMessage{}
	_ = jx.DecodeBytes(raw).Obj(func(d *jx.Decoder, name string) error {
		value, err := d.Raw()
		members[name] = present(value)
		if members[name] == nil {
			delete(members, name)
		}
		return err
	})
	return members
}

func array(raw []byte) (items []json.RawMessage) {
	if anArray.fits(raw) {
		_ = jx.DecodeBytes(raw).Arr(func(d *jx.Decoder) error {
			item, err := d.Raw()
			items = append(items, present(item))
			return err
		})
	}
	return items
}
