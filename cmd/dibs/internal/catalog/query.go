package catalog

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs/dibs/render/inventory"
)

const (
	maxQueryBytes = 1000
	minHashDigits = 6
)

// Query is what someone asks the owner of. Letter case plays no part in it.
type Query struct {
	text    string
	pattern *regexp.Regexp
	// hash is set if the text could start a Tanka hash.
	hash string
}

// ParseQuery reads an object id or part of one, a glob, a key, or the start of a Tanka hash.
func ParseQuery(text string) (Query, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return Query{}, errors.New("the query is empty; give an object id, a name, a glob, a hash or a key")
	case len(text) > maxQueryBytes:
		return Query{}, errors.New("the query is longer than 1000 bytes")
	}
	// "?" is no wildcard: it is the unknown namespace.
	glob := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD")), `\*`, ".*")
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

func (q Query) matchesKey(key string) bool {
	_, bare, _ := strings.Cut(key, ":")
	return q.hash != "" && strings.HasPrefix(key, q.hash) ||
		q.pattern.MatchString(key) || bare != "" && q.matchesAny(bare, bare[strings.LastIndexByte(bare, '/')+1:])
}

// matchesID accepts the id with or without its group, its namespace, or its kind.
func (q Query) matchesID(id inventory.ID) bool {
	if !strings.Contains(q.text, "/") {
		return q.pattern.MatchString(id.Name)
	}
	if q.matchesAny(id.GroupKind()+"/"+id.Name, id.Kind+"/"+id.Name) {
		return true
	}
	named := id.Namespace + "/" + id.Name
	return id.Namespace != "" && q.matchesAny(named, id.GroupKind()+"/"+named, id.Kind+"/"+named)
}

// matchesTarget accepts the subject of something that an object drives, such as the Secret of a Certificate.
func (q Query) matchesTarget(subject string, claim inventory.Claim) bool {
	if claim.Target.Kind == inventory.SecretTarget {
		return q.matchesID(inventory.ID{Kind: "Secret", Namespace: claim.Object.ID.Namespace, Name: claim.Target.Name})
	}
	return strings.Contains(q.text, ":") && q.pattern.MatchString(subject)
}

func (q Query) matchesAny(spellings ...string) bool {
	return slices.ContainsFunc(spellings, q.pattern.MatchString)
}

// resembles reports whether an id that does not match is worth suggesting.
func (q Query) resembles(id inventory.ID) bool {
	name := strings.Trim(strings.ToLower(q.text[strings.LastIndexByte(q.text, '/')+1:]), "*")
	return len(name) > 2 && strings.Contains(strings.ToLower(id.Name), name)
}
