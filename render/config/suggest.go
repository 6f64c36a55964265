package config

import (
	"fmt"
	"strings"

	"github.com/dibs/dibs/internal/spelling"
)

// suggest names the known word that was probably meant, or else all of them.
func suggest(word string, known []string) string {
	word = strings.ToLower(word)
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		edits := spelling.Slips(word, lower)
		if len(word) > 3 && (strings.HasPrefix(lower, word) || strings.HasPrefix(word, lower)) {
			edits = min(edits, 2)
		}
		if edits < least && edits < len(word) {
			best, least = candidate, edits
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(known, ", ")
}
