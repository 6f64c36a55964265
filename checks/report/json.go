package report

import (
	"bytes"
	"encoding/json"
)

// JSON returns the whole report in the stable format that Version numbers.
func (r *Report) JSON() ([]byte, error) { return indented(r) }

func indented(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}
