package inventory

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

const (
	maxQueryBytes = 1000
	minHashDigits = 6
)

// Query is what someone asks the owner of. Letter case plays no part in it.
type Query struct {
	text    string
	pattern *regexp.Regexp
	hash    string
}

// ParseQuery reads an object id or part of one, a glob in which * matches any text, a key, or the start of a Tanka hash.
func ParseQuery(text string) (Query, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return Query{}, errors.New("the query is empty; give an object id, a name, a glob, a hash or a key")
	case len(text) > maxQueryBytes:
		return Query{}, errors.New("the query is longer than 1000 bytes")
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	// "?" is no wildcard: it is the unknown namespace.
	glob := strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*")
	pattern, err := regexp.Compile("(?is)^" + glob + "$")
	return Query{text: text, pattern: pattern, hash: hashIn(text)}, err
}

// hashIn finds a hash as people copy it: with its label, or shortened as in a report.
func hashIn(text string) string {
	text = strings.TrimPrefix(strings.ToLower(text), "tanka.dev/environment")
	text = strings.Trim(text, `=: "….`)
	if len(text) < minHashDigits || strings.Trim(text, "0123456789abcdef") != "" {
		return ""
	}
	return text
}

// String returns the query as it was written, less the space around it.
func (q Query) String() string { return q.text }

// Hash returns the digits with which the query could start a Tanka hash, or "".
func (q Query) Hash() string { return q.hash }

// Matches reports whether the query names a subject, as [Owner.Claims] spells it.
// An id matches with or without its group, its namespace or its kind, and a key with or without its tool or namespace.
func (q Query) Matches(subject string) bool {
	head, _, qualified := strings.Cut(subject, "/")
	tool, _, prefixed := strings.Cut(head, ":")
	switch {
	case qualified && !prefixed:
		return q.matchesID(subject)
	case !prefixed:
		return q.hash != "" && strings.HasPrefix(subject, q.hash) || q.pattern.MatchString(subject)
	case strings.Contains(q.text, ":") && q.pattern.MatchString(subject):
		return true
	case slices.Contains([]TargetKind{ScaleTarget, NodePortTarget, RouteTarget}, TargetKind(tool)):
		return false
	}
	bare := subject[len(tool)+1:]
	if !strings.Contains(q.text, "/") {
		bare = bare[strings.LastIndexByte(bare, '/')+1:]
	}
	return q.pattern.MatchString(bare)
}

func (q Query) matchesID(id string) bool {
	groupKind, qualified, _ := strings.Cut(id, "/")
	name := qualified[strings.IndexByte(qualified, '/')+1:]
	if !strings.Contains(q.text, "/") {
		return q.pattern.MatchString(name)
	}
	kind, _, _ := strings.Cut(groupKind, ".")
	spellings := []string{groupKind + "/" + name, kind + "/" + name}
	if qualified != name {
		spellings = append(spellings, qualified, id, kind+"/"+qualified)
	}
	return slices.ContainsFunc(spellings, q.pattern.MatchString)
}
