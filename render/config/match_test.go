package config

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzSubjectGlobsAgreeWithRegexp(f *testing.F) {
	f.Add("ConfigMap/shop/ca-*", "ConfigMap/shop/ca-1")
	f.Add("a*a", "a")
	f.Add(`route:\*.example.com/*`, "route:*.example.com/")
	f.Add("route:www.example.com/", "route:*.example.com/")
	f.Add(`a\\**`, `a\**`)
	f.Add("*/?/[*]*", "Service/?/[x]")
	f.Fuzz(func(t *testing.T, glob, subject string) {
		if !matchText(ExactSubject(subject), subject) || glob != subject && matchText(ExactSubject(subject), glob) {
			t.Errorf("%q is not exact against %q", ExactSubject(subject), glob)
		}
		expression := strings.NewReplacer(`\\\*`, `\*`, `\\`, `\\`, `\*`, ".*").Replace(regexp.QuoteMeta(glob))
		pattern, err := regexp.Compile("(?s)^" + expression + "$")
		if err != nil || !utf8.ValidString(subject) {
			return
		}
		if got := matchText(glob, subject); got != pattern.MatchString(subject) {
			t.Errorf("%q against %q is %t", glob, subject, got)
		}
	})
}
