package config

import (
	"fmt"
	"strings"
)

// longestTypo keeps a huge word from being compared letter by letter.
const longestTypo = 100

// suggest names the known word that was probably meant, or else all of them.
func suggest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), longestTypo)])
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		edits := distance(word, lower)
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

// distance counts the letters to add, drop or replace to get from a to b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
