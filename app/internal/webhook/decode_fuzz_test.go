package webhook

import (
	"net/url"
	"reflect"
	"testing"
)

func FuzzBothEncodingsAgree(f *testing.F) {
	for _, seed := range []string{`{"action":"opened","pull_request":{"number":1}}`, `{"ref":7,"deleted":true}`, "[]", "payload=%zz", ""} {
		f.Add(seed)
	}
	const form = "application/x-www-form-urlencoded"
	f.Fuzz(func(t *testing.T, payload string) {
		_, _ = decode(form, []byte(payload))
		direct, directErr := decode("application/json", []byte(payload))
		wrapped, wrappedErr := decode(form, []byte("payload="+url.QueryEscape(payload)))
		if !reflect.DeepEqual(direct, wrapped) || (directErr == nil) != (wrappedErr == nil) {
			t.Errorf("as JSON %+v (%v), as a form %+v (%v)", direct, directErr, wrapped, wrappedErr)
		}
	})
}
