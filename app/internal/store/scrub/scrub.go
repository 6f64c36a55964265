// Package scrub takes the values of Secrets out of what schema 2 stored, wherever one can tell that a text holds one.
//
// It works on the JSON as that release wrote it, and so depends on none of today's types.
package scrub

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
)

// Run is the texts of a stored run. Its Result is JSON, or empty.
type Run struct {
	Title, Problem string
	Result         []byte
}

// Files returns the versions of a repository's file that a run may have read. There may be none.
type Files func(repo, path string) []string

// Scrubber remembers what it learns from files, since many runs repeat a finding.
type Scrubber struct {
	substituted map[spot]substitutions
}

// New returns a Scrubber, which is not safe for concurrent use.
func New() *Scrubber { return &Scrubber{substituted: map[spot]substitutions{}} }

// result is the part of a stored result that tells where its texts came from.
type result struct {
	Findings []finding
	Added    []struct {
		Subject string
		Claim   claim
	}
	Changes []struct {
		Subject, Owner, PathRepo, Path string
		Line                           int
	}
	Gaps []struct{ Claim claim }
}

type finding struct {
	Rule, Subject string
	Claims        []claim
	Sites         []struct {
		location
		Source string
	}
}

// quote returns the text of a line, if the finding has it.
func (f finding) quote(at location) string {
	for _, site := range f.Sites {
		if site.location == at {
			return site.Source
		}
	}
	return ""
}

type claim struct {
	Owner, Reason string
	At, OwnerAt   location
	Object        struct{ Kind string }
}

type location struct {
	Repo, Path string
	Line       int
}

// byHand matches the owners that no Flux object can have declared or filled in.
var byHand = regexp.MustCompile(`^(plain|kustomize|helm|tanka):`)

// Suspect reports whether a pull request's stored claims may hold a value.
func Suspect(content []byte) bool {
	var stored []struct{ Claim claim }
	if json.Unmarshal(content, &stored) != nil || withoutLogins(string(content)) != string(content) {
		return true
	}
	return slices.ContainsFunc(stored, func(s struct{ Claim claim }) bool { return !byHand.MatchString(s.Claim.Owner) })
}

// Scrub returns a run without the values that it can be seen to hold. One that has none stays the same, byte for byte.
func (s *Scrubber) Scrub(run Run, files Files) Run {
	run.Title, run.Problem = withoutLogins(run.Title), withoutLogins(run.Problem)
	var stored result
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(run.Result))
	decoder.UseNumber()
	if json.Unmarshal(run.Result, &stored) != nil || decoder.Decode(&tree) != nil {
		return run
	}
	e := &edit{values: s.valuesIn(stored, files), texts: unsafeTexts(stored, files)}
	e.apply("", tree)
	run.Title = e.values.undo(run.Title)
	if e.changed {
		run.Result, _ = json.Marshal(tree) // it came from JSON
	}
	return run
}

func (s *Scrubber) valuesIn(stored result, files Files) substitutions {
	found := substitutions{}
	visit := func(subject, owner string, at location, quote string) {
		if !byHand.MatchString(owner) {
			maps.Copy(found, substitutedIn(subject, quote))
			maps.Copy(found, s.valuesAt(spot{subject, at}, files))
		}
	}
	for _, f := range stored.Findings {
		for _, c := range f.Claims {
			visit(f.Subject, c.Owner, c.At, f.quote(c.At))
			visit(f.Subject, c.Owner, c.OwnerAt, "") // a HelmRelease's values name its chart's objects
		}
	}
	for _, added := range stored.Added {
		visit(added.Subject, added.Claim.Owner, added.Claim.At, "")
		visit(added.Subject, added.Claim.Owner, added.Claim.OwnerAt, "")
	}
	for _, change := range stored.Changes {
		visit(change.Subject, change.Owner, location{change.PathRepo, change.Path, change.Line}, "")
	}
	return found
}

// edit rewrites the strings of one result.
type edit struct {
	values substitutions
	// texts maps whole texts to what takes their place.
	texts   map[string]string
	changed bool
}

// namingField matches the fields in which an id, a host or a part of one can stand.
var namingField = regexp.MustCompile(`^(subject|name|namespace|objects|watches|spelled|key|owner|from|scope|chain|reason|remedy)$`)

func (e *edit) apply(field string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			name := key
			if field == "cluster" { // its name is the configuration's
				name = field
			}
			value[key] = e.apply(name, item)
		}
	case []any:
		for i, item := range value {
			value[i] = e.apply(field, item)
		}
	case string:
		clean := e.rewrite(field, value)
		e.changed = e.changed || clean != value
		return clean
	}
	return value
}

func (e *edit) rewrite(field, text string) string {
	if safe, unsafe := e.texts[text]; unsafe {
		text = safe
	}
	ownerByHand := (field == "owner" || field == "from") && byHand.MatchString(text)
	if len(e.values) > 0 && namingField.MatchString(field) && !ownerByHand {
		text = e.values.undo(text)
	}
	return withoutLogins(text)
}
