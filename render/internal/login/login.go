// Package login finds the passwords and tokens that people write into URLs, so that they are neither shown nor stored.
package login

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// userInfo matches "user@" or "user:password@" after a scheme, which has one slash left in a cleaned path.
	// A password may hold a slash, but digits and then a slash are a port.
	userInfo = regexp.MustCompile(`(:/+)([^/:@?]*|[^/:@?\[]*:(?:[^/]*|\d*[^\d/].*))@`)
	// bareUserInfo matches the same at the start of an address such as "user:password@host:path".
	bareUserInfo = regexp.MustCompile(`^[^/:@]+:[^/]*@`)
	signedQuery  = regexp.MustCompile(`(?i)\?.*(?:token|key|sig|secret|pass|pwd|auth|credential|code|jwt)[\w.-]*=.*`)
	// urlInJSON matches a URL from the end of its scheme. JSON spells "&" as \u0026.
	urlInJSON = regexp.MustCompile(`://(?:[^\s"\\]|\\u00)+`)
)

// Strip returns an address without its user and password, and without a query that holds a token.
// It takes addresses that do not parse, too. The user "git" stays; any other may be a token.
func Strip(address string) string {
	if !strings.ContainsAny(address, "@?") {
		return address
	}
	if match := userInfo.FindStringSubmatchIndex(address); match == nil {
		address = bareUserInfo.ReplaceAllString(address, "")
	} else if user := address[match[4]:match[5]]; user != "git" {
		address = address[:match[3]] + address[match[1]:]
	}
	return signedQuery.ReplaceAllString(address, "")
}

// InJSON reports whether a JSON text holds a URL that Strip would change.
func InJSON(text []byte) bool {
	return slices.ContainsFunc(urlInJSON.FindAll(text, -1), func(url []byte) bool { return Strip(string(url)) != string(url) })
}
