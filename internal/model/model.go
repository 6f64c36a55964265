// Package model holds the data that every step of a check shares: who applies which object, to which cluster, and where
// that is written. It names no tool and no rule.
//
// Owner ids, subjects and chains are values with fields. They become text only for a reader, a fingerprint or a digest,
// and that text is never taken apart again.
package model

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Encode returns the JSON form in which dibs stores a value. Equal values give equal bytes.
func Encode(value any) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
		json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true))
}

// Decode reads what Encode wrote, in this release or an earlier one.
func Decode(data []byte, into any) error {
	return json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true))
}
