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
	f.Add("*/?/[*]*", "Service/?/[x]")
	f.Fuzz(func(t *testing.T, glob, subject string) {
		pattern, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(glob), `\*`, ".*") + "$")
		if err != nil || !utf8.ValidString(subject) {
			return
		}
		if got := matchText(glob, subject); got != pattern.MatchString(subject) {
			t.Errorf("%q against %q is %t", glob, subject, got)
		}
	})
}
