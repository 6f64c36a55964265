// Package spelling tells which word a mistyped one was meant to be.
package spelling

import (
	"strings"

	"github.com/hbollon/go-edlib"
)

// longestWord keeps a huge text from being compared letter by letter.
const longestWord = 300

// Slips counts the letters that are missing, extra, wrong or swapped between two words, whatever their case.
func Slips(a, b string) int {
	if len(a) > longestWord || len(b) > longestWord {
		return max(len(a), len(b))
	}
	return edlib.OSADamerauLevenshteinDistance(strings.ToLower(a), strings.ToLower(b))
}

// Meant returns the known word that is at most one slip from a word. It returns "" if there is none, or several.
func Meant(word string, known []string) string {
	meant := ""
	for _, candidate := range known {
		if Slips(word, candidate) > 1 {
			continue
		}
		if meant != "" {
			return ""
		}
		meant = candidate
	}
	return meant
}
