// Package login finds the passwords and tokens that people write into URLs, so that they are neither shown nor stored.
package login

import (
	"bytes"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
)

const (
	// A text without one of these marks holds no login: a user needs an "@", and a token a "?".
	marks = "@?"
	// userInfo matches "user@" or "user:password@" after a scheme, which may have lost its colon, or a slash in a
	// cleaned path. A password may hold a slash, but digits and then a slash are a port.
	userInfo = `(?::/+|\b(?:https?|ssh|oci)//+)([^/:@?]*|[^/:@?\[]*:(?:[^/]*|\d*[^\d/].*))@`
	// bareUserInfo matches "user:password@" without a scheme: at the start, in a path, or after a quote or a bracket.
	bareUserInfo = "(?:^|[/\"'`(\\[=,])([^/:@\"'`(\\[=,]+:[^/]*)@"
)

var (
	anyUserInfo = lazy.Regexp(userInfo + "|" + bareUserInfo)
	// digest matches what follows the "@" of "image:tag@sha256:…", which is no login.
	digest      = lazy.Regexp(`^sha\d+:`)
	signedQuery = lazy.Regexp(`(?i)\?.*(?:token|key|sig|secret|pass|pwd|auth|credential|code|jwt)[\w.-]*=.*`)
	// restOfURL matches up to the end of a URL in JSON, which spells "&" as \u0026.
	restOfURL = lazy.Regexp(`^(?:[^\s"\\]|\\u00)*`)
)

// Strip returns an address without its user and password, and without a query that holds a token.
// It takes addresses that do not parse, too. The user "git" stays; any other may be a token.
func Strip(address string) string { return replace(address, "", "") }

// Each word of a text is taken for an address, as a mistyped one may have no scheme, and a password may hold a quote.
var word = lazy.Regexp(`\S+`)

// StripAll is Strip for each address in a message.
func StripAll(text string) string {
	if !strings.ContainsAny(text, marks) {
		return text
	}
	return word().ReplaceAllStringFunc(text, Strip)
}

// HideAll puts a mark in the place of all that StripAll takes out, for a text that is shown as a quote.
func HideAll(text, mark string) string {
	return word().ReplaceAllStringFunc(text, func(address string) string { return replace(address, mark+"@", "?"+mark) })
}

// replace puts other texts in the place of an address's "user:password@", and of its "?query" if that holds a token.
func replace(address, user, query string) string {
	if !strings.ContainsAny(address, marks) {
		return address
	}
	// A list without spaces holds several addresses in one word.
	var kept strings.Builder
	done := 0
	for _, match := range anyUserInfo().FindAllStringSubmatchIndex(address, -1) {
		isBare := match[2] < 0
		start, end := max(match[2], match[4]), match[1]
		if address[start:end] == "git@" || isBare && digest().MatchString(address[end:]) {
			continue
		}
		kept.WriteString(address[done:start] + user)
		done = end
	}
	return signedQuery().ReplaceAllLiteralString(kept.String()+address[done:], query)
}

// InJSON reports whether a JSON text holds a URL that Strip would change. In a field for URLs, it needs no scheme.
func InJSON(text []byte) bool {
	for lead, kept := range map[string]string{"://": "://", `url":"`: "", `URL":"`: ""} {
		for _, rest := range bytes.Split(text, []byte(lead))[1:] {
			rest, _, _ = bytes.Cut(rest, []byte(`"`))
			if !bytes.ContainsAny(rest, marks) {
				continue
			}
			if url := kept + string(restOfURL().Find(rest)); Strip(url) != url {
				return true
			}
		}
	}
	return false
}
