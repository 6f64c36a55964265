package config

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/expression"
	"github.com/dibs/dibs/internal/lazy"
)

// Claim is a sort of name that only one object may have, such as a bucket's.
type Claim struct {
	// Name starts the subjects, as in "bucket:uploads". Entries with one name and scope share their values.
	Name string `json:"name"`
	// Kinds holds "Kind.group", or "Kind" for that kind in any group.
	Kinds []string `json:"kinds"`
	// Value is a CEL expression of "object", which gives a string or a list.
	Value string `json:"value"`
	// Scope is "namespace", "cluster" or "organisation".
	Scope  string `json:"scope"`
	Reason string `json:"reason,omitempty"`
}

// Each entry is compiled wherever the file is read, and its reason is stored with each claim.
const maxClaims, maxReasonBytes = 100, 500

var (
	claimName = lazy.Regexp(`^[A-Za-z][\w-]*$`)
	groupKind = lazy.Regexp(`^[A-Z][A-Za-z0-9-]*(\.[a-z0-9-]+)*$`)
)

// sameClaim reports whether two entries claim the same, whatever their reasons.
func sameClaim(a, b Claim) bool {
	return a.Name == b.Name && slices.Equal(a.Kinds, b.Kinds) && a.Value == b.Value && a.Scope == b.Scope
}

func (r *reader) claims(list *yaml.Node) []Claim {
	if len(present(list).Content) > maxClaims {
		r.fail(list.Line, "claims has more than %d entries", maxClaims)
		return nil
	}
	return each(r, list, "claims", r.claim)
}

func (r *reader) claim(node *yaml.Node) Claim {
	fields := r.fields(node, "a claims entry", claimKeys)
	claim := Claim{
		Kinds:  each(r, fields["kinds"], "kinds", r.kind),
		Name:   r.required(fields["name"], node.Line, "the name of this claims entry"),
		Value:  r.required(fields["value"], node.Line, "the value of this claims entry"),
		Scope:  cmp.Or(r.choice(fields["scope"], "scope", scopes), "cluster"),
		Reason: strings.Join(strings.Fields(r.text(fields["reason"], "the reason")), " "),
	}
	switch {
	case r.err != nil:
	case !claimName().MatchString(claim.Name):
		r.fail(fields["name"].Line, "%q is not a valid name: start with a letter, and go on with letters, digits, - and _", claim.Name)
	case len(claim.Kinds) == 0:
		r.fail(node.Line, "the kinds of this claims entry are missing")
	case len(claim.Reason) > maxReasonBytes:
		r.fail(fields["reason"].Line, "the reason is longer than %d bytes", maxReasonBytes)
	default:
		_, err := expression.Compile(claim.Value)
		if err != nil {
			r.fail(fields["value"].Line, "the expression %v", err)
		}
	}
	return claim
}

func (r *reader) kind(node *yaml.Node) string {
	kind := r.required(node, node.Line, "a kind")
	if !groupKind().MatchString(kind) {
		r.fail(node.Line, `%q is not a kind: write it as "Bucket" or "Bucket.storage.example.com", with no version`, kind)
	}
	return kind
}
