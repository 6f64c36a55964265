package search

import (
	"regexp"
	"strings"
)

// Fit tells how well a claim answers a question.
type Fit int

// The fits, from worst to best.
const (
	No Fit = iota
	// Maybe means that it depends on something which is not known, such as the claim's namespace.
	Maybe
	Sure
)

func isGlob(text string) bool { return strings.Contains(text, "*") }

// matches knows only *, because "?" is the unknown namespace and a route's path holds brackets.
func matches(glob, text string) bool {
	piece, glob, more := strings.Cut(glob, "*")
	if !more {
		return piece == text
	}
	text, ok := strings.CutPrefix(text, piece)
	for ok {
		piece, glob, more = strings.Cut(glob, "*")
		if !more {
			return strings.HasSuffix(text, piece)
		}
		_, text, ok = strings.Cut(text, piece)
	}
	return false
}

// hole matches a part of a claim that may be any text: a variable, or what its reader may not know.
var hole = regexp.MustCompile(`\$\{[^}]*\}*|\$\([A-Za-z_][\w.-]*\)|\$[A-Za-z_]\w*|\{\{.*\}\}|…`)

// copyNumber matches the "(2)" in "x-${PW}-y(2)", which tells apart names that look alike once Secrets are masked.
var copyNumber = regexp.MustCompile(`\(\d+\)$`)

func hasHole(text string) bool { return strings.ContainsAny(text, "${…") && hole.MatchString(text) }

// fitText compares a part of a query with that of a claim.
func fitText(glob, text string) Fit {
	switch {
	case matches(glob, text):
		return Sure
	case hasHole(text) && overlap(glob, hole.ReplaceAllLiteralString(copyNumber.ReplaceAllLiteralString(text, ""), "*")):
		return Maybe
	}
	return No
}

// overlap reports whether some text matches both a and b, which has a star.
func overlap(a, b string) bool {
	if !isGlob(a) {
		return matches(b, a)
	}
	// Each star can take in all that the other glob has between its own.
	startA, startB := a[:strings.IndexByte(a, '*')], b[:strings.IndexByte(b, '*')]
	endA, endB := a[strings.LastIndexByte(a, '*')+1:], b[strings.LastIndexByte(b, '*')+1:]
	return (strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)) &&
		(strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}
