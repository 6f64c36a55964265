package world

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/dibs/dibs/render/inventory"
)

// minSecret is the shortest text that is hidden. Shorter ones would match nearly any message.
const minSecret = 4

const hiddenText = "[hidden]"

// secrets holds what a render was given from Secrets, longest first.
type secrets []string

// with adds a Secret's values, and the words of each, since a value may be a whole values file.
func (s secrets) with(data map[string]string) secrets {
	all := slices.Clone(s)
	for _, value := range data {
		words := strings.FieldsFunc(value, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"',{}[]`, r) })
		for _, text := range append(words, value) {
			if len(text) >= minSecret && (text == value || !strings.HasSuffix(text, ":")) {
				all = append(all, text, base64.StdEncoding.EncodeToString([]byte(text)))
			}
		}
	}
	slices.SortFunc(all, func(a, b string) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return strings.Compare(a, b)
	})
	return slices.Compact(all)
}

// occurIn reports whether a JSON text holds any of the secrets.
func (s secrets) occurIn(encoded []byte) bool {
	return slices.ContainsFunc(s, func(secret string) bool {
		quoted, _ := json.Marshal(secret)
		return bytes.Contains(encoded, quoted[1:len(quoted)-1])
	})
}

func (s secrets) scrub(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, hiddenText)
	}
	return text
}

// scrubNotes returns a copy.
func (s secrets) scrubNotes(notes []inventory.Note) []inventory.Note {
	notes = slices.Clone(notes)
	for i, note := range notes {
		notes[i].Reason, notes[i].Remedy = s.scrub(note.Reason), s.scrub(note.Remedy)
	}
	return notes
}

// scrubValue returns a copy of a JSON value.
func (s secrets) scrubValue(value any) any {
	switch value := value.(type) {
	case string:
		return s.scrub(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.scrubValue(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key] = s.scrubValue(field)
		}
		return fields
	}
	return value
}
