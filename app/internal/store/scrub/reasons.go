package scrub

import (
	"regexp"
	"slices"
	"strings"
)

const (
	hidden = "<hidden>"
	// removed takes the place of a cause.
	removed = "the cause was removed, since it could quote a Secret"
)

var (
	// login matches what precedes the host of a URL, whose scheme has one slash left in a cleaned path.
	// A password may hold a slash, but digits and then a slash are a port.
	login       = regexp.MustCompile(`(\w:/+)(?:[^\s"/:@]+|[^\s"/:@]*:(?:[^\s"/]*|\d*[^\s"\d/][^\s"]*))@`)
	signedQuery = regexp.MustCompile("(://[^\\s\"?]*\\?)[^\\s\"]*(?i:token|key|sig|secret|pass|auth)[\\w.-]*=[^\\s\"'`]*")

	generatorFault = regexp.MustCompile(`loading KV pairs|illegally repeats the key|is not a valid key name`)
	// templateFault matches a chart's error, and its place.
	templateFault = regexp.MustCompile(`(?s)^(.*?(?:\S:\d+|the chart): ).+`)
	repeatedKey   = regexp.MustCompile(`^the key ".*" (is in one map twice)`)
	topLevelKey   = regexp.MustCompile(`^\w+:`)
)

func withoutLogins(text string) string {
	if !strings.Contains(text, ":/") {
		return text
	}
	text = login.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasSuffix(match, "/git@") {
			return match
		}
		return login.ReplaceAllString(match, "$1")
	})
	return signedQuery.ReplaceAllString(text, "${1}"+hidden)
}

// unsafeTexts maps the reasons and quoted lines of a result that may hold a value to ones that do not.
func unsafeTexts(stored result, files Files) map[string]string {
	texts := map[string]string{}
	visit := func(c claim, quote string) {
		if safe := safeReason(c, quote, files); safe != c.Reason {
			texts[c.Reason] = safe
		}
	}
	for _, gap := range stored.Gaps {
		visit(gap.Claim, "")
	}
	for _, f := range stored.Findings {
		for _, c := range f.Claims {
			visit(c, f.quote(c.At))
			if f.Rule != "duplicate-key" || texts[c.Reason] == "" {
				continue
			}
			for _, site := range f.Sites { // each quotes the key
				if site.Source != "" {
					texts[site.Source] = hidden
				}
			}
		}
	}
	return texts
}

func safeReason(c claim, quote string, files Files) string {
	switch {
	case generatorFault.MatchString(c.Reason):
		return removed
	case strings.HasSuffix(c.Reason, " does not exist") && inSecretGenerator(c, quote, files): // a literal, taken for a path
		return removed
	case c.Object.Kind == "Secret" && repeatedKey.MatchString(c.Reason): // a value's line, taken for a key
		return repeatedKey.ReplaceAllString(c.Reason, "a key $1")
	case strings.HasPrefix(c.Owner, "helmrelease:"): // only these take values from a Secret
		return templateFault.ReplaceAllString(c.Reason, "${1}"+removed)
	}
	return c.Reason
}

func inSecretGenerator(c claim, quote string, files Files) bool {
	const key = "secretGenerator:"
	if strings.HasPrefix(quote, key) || strings.Contains(c.Reason, "=") {
		return true
	}
	return slices.ContainsFunc(files(c.At.Repo, c.At.Path), func(file string) bool {
		lines := strings.Split(file, "\n")
		for _, line := range slices.Backward(lines[:min(max(c.At.Line, 0), len(lines))]) {
			if topLevelKey.MatchString(line) {
				return strings.HasPrefix(line, key)
			}
		}
		return false
	})
}
