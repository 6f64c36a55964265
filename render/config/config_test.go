package config

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const everyKey = `cluster: prod
clusters:
  edge: &edge
    paths: [./stores/**, /kiosks/]
    aliases: [edge-admin]
    labels: {tier: edge}
    vars: {VERSION: 1.10, DEBUG: no, EMPTY: }
  far: {<<: *edge, paths: [], labels: , vars: }
deploys:
  - {path: ./charts/web/, release: web, namespace: shop, values: [a/../prod.yaml], cluster: edge}
ignore: ["drafts/**"]
allow:
  - {subject: "ConfigMap/*", reason: Moving, rule: duplicate-object, until: 2027-03-01}
rules: {duplicate-route: off}
mode: observe
claims: [{name: bucket, kinds: [Bucket], value: object.spec.id, reason: "Two\nlines"}]
`

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestParseHoweverTheFileIsSaved(t *testing.T) {
	want := &Config{
		Cluster: "prod",
		Clusters: map[string]Cluster{
			"edge": {
				Paths: []string{"stores/**", "kiosks"}, Aliases: []string{"edge-admin"},
				Labels: map[string]string{"tier": "edge"}, Vars: map[string]string{"VERSION": "1.10", "DEBUG": "no", "EMPTY": ""},
			},
			"far": {Aliases: []string{"edge-admin"}},
		},
		Deploys: []Deploy{{Path: "charts/web", Release: "web", Namespace: "shop", Values: []string{"prod.yaml"}, Cluster: "edge", Line: 10}},
		Claims:  []Claim{{Name: "bucket", Kinds: []string{"Bucket"}, Value: "object.spec.id", Scope: "cluster", Reason: "Two lines"}},
		Ignore:  []string{"drafts/**"},
		Allow:   []Allow{{Subject: "ConfigMap/*", Reason: "Moving", Rule: "duplicate-object", Until: "2027-03-01", Line: 13}},
		Rules:   map[string]string{"duplicate-route": "off"},
		Observe: true,
	}
	windows := strings.ReplaceAll(everyKey, "\n", "\r\n")
	for _, text := range []string{everyKey, everyKey + "---\n", "\ufeff" + windows, "\xff\xfe" + strings.Join(strings.Split(windows, ""), "\x00") + "\x00"} {
		got := mustParse(t, text)
		if got.lines = nil; !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
	for _, text := range []string{"", "# later\n", "---\n", "{}", "ignore:\nmode:\n"} {
		if got := mustParse(t, text); !reflect.DeepEqual(got, &Config{}) {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

// mistake is a bad file. The schema must refuse it too, unless it is beyond what a schema can see.
type mistake struct {
	text, want   string
	beyondSchema bool
}

func mistakes() []mistake {
	return []mistake{
		{"cluster: a\n\ningore: []", `:3: "ingore" is not a key here; did you mean "ignore"?`, false},
		{"Cluster: a", `:1: "Cluster" is not a key here; did you mean "cluster"?`, false},
		{"zzz: a", "use one of cluster, clusters,", false},
		{"locked: [mode]", "belongs in the organisation's", false},
		{"- cluster", ":1: the file must be a map", false},
		{"cluster: [a]", "single value", false},
		{"clusters: [a]", "clusters must be a map", false},
		{"clusters:\n  a:\n    path: [x]", `:3: "path" is not a key of a cluster; did you mean "paths"?`, false},
		{"clusters: {a: {vars: {X: [1]}}}", "single value", false},
		{"rules:\n  duplicate_objects: off", `:2: "duplicate_objects" is not a rule; did you mean "duplicate-object"?`, false},
		{"rules:\n  unrendered: warn", `:2: "warn" is not a severity; did you mean "warning"?`, false},
		{"rules:\n  unrendered:", ":2: the severity is missing", false},
		{"mode: observer", `did you mean "observe"?`, false},
		{"ignore: docs", "ignore must be a list", false},
		{"ignore: ['']", "a glob is missing", false},
		{"ignore: ['!a']", "negated", false},
		{"ignore:\n- !a", ":2: a glob starts with !", true},
		{"ignore:\n- a\n- 'b[/**'", `:3: "b[/**" is not a valid glob`, true},
		{"ignore: [../a]", `holds ".."`, true},
		{`ignore: ['a\**']`, "backslash", true},
		{"ignore:\n- **/a", ":2: an alias or anchor has no valid name (quote", true},
		{"allow:\n- subject: a", ":2: the reason for this allow entry is missing", false},
		{"allow: [{subject: a, reason: ' '}]", "reason", false},
		{"allow: [{reason: a}]", "subject", false},
		{"allow: [{subject: a, reason: b, rule: dup}]", "is not a rule", false},
		{"allow: [{subject: a, reason: b, until: soon}]", "YYYY-MM-DD", false},
		{"allow: [{subject: a, reason: b, until: 2027-02-30}]", "not a date", true},
		{"claims:\n- name: a\n  kinds: [A]\n  value: object.(", ":4: the expression is not valid CEL: Syntax error", true},
		{"claims:\n- name: a\n  kinds: [A]\n  value: size(object)", ":4: the expression has the type int", true},
		{"claims:\n- kinds: [A]\n  name: 'a:b'\n  value: object.a", `:3: "a:b" is not a valid name`, false},
		{"claims:\n- {name: a, kinds: [A], value: object.a,\n  scope: organization}",
			`:3: "organization" is not a scope; did you mean`, false},
		{"claims: [{name: a, kinds: [apps/v1/Deployment], value: object.a}]", "is not a kind", false},
		{"claims: [{name: a, kinds: [], value: object.a}]", "the kinds of this claims entry are missing", false},
		{"claims: [{name: a, kinds: [A]}]", "the value of this claims entry is missing", false},
		{"claims: [{name: a, kinds: [A], value: object.a, reason: " + strings.Repeat("x", 501) + "}]", "longer than 500", true},
		{"claims:" + strings.Repeat("\n- {name: a, kinds: [A], value: object.a}", 101), "more than 100 entries", false},
		{"deploys:\n- release: a", ":2: the path of this deploys entry is missing", false},
		{"deploys:\n-", ":2: the path", false},
		{"deploys: [{path: /etc}]", "outside the repository", false},
		{"deploys: [{path: a, values: [a/../../b]}]", "outside the repository", true},
		{`deploys: [{path: 'a\b'}]`, "backslash", false},
		{"deploys: [{path: a, namespace: Shop}]", "not a valid namespace", false},
		{"deploys: [{path: a, release: a_b}]", "not a valid release", false},
		{"deploys:\n- path: '{env}'\n  namespace: '{evn}'", `:3: {evn} is in neither the path nor the values`, true},
		{"deploys:\n- path: a\n  cluster: '{env}'", `:3: {env} is in neither`, true},
		{"deploys:\n- path: '{env}'\n  cluster: '{env'", `:3: "{env" has a brace`, true},
		{"deploys:\n- path: a\n  values:\n  - '{dev,qa}.yaml'", `:4: "{dev,qa}.yaml" has a brace`, true},
		{"deploys: [{path: '{a}{b}'}]", "nothing between them", true},
		{"deploys: [{path: '{a}', release: '{a}_db'}]", `"{a}_db" is not a valid release`, false},
		{"deploys: [{path: a, set: {host: '{env}.example.com'}}]", "a value in set has a word", true},
		{"deploys: [{path: a, set: {image: {tag: a}}}]", "single value", false},
		{"deploys: [{path: a, set: {tag=a}}]", "a key of set holds =", true},
		{"cluster: a\ncluster: b", `:2: "cluster" is set twice, first on line 1`, true},
		{"cluster: a\n---\nmode: observe", ":3: a second document", true},
		{"clusters: &a {<<: *a}", "nests too deeply", true},
	}
}

func TestMistakes(t *testing.T) {
	for _, m := range mistakes() {
		_, err := Parse([]byte(m.text))
		var typed *Error
		if !errors.As(err, &typed) || typed.File != FileName || !strings.Contains(err.Error(), m.want) {
			t.Errorf("%q: got %v, want %s", m.text, err, m.want)
		}
	}
}

func TestMatchPath(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a/**", "a"}: true, {"a/**", "a/b/c"}: true, {"a", "a/b"}: true, {"**/b/**", "b"}: true, {"a/*/{x,z}", "a/b/z/c"}: true,
		{"**", "."}: true, {".", "a"}: true, {"*.yaml", "a.yaml"}: true,
		{"a/**", "ab"}: false, {"a/b", "a"}: false, {"*.yaml", "a/b.yaml"}: false, {".*", "."}: false, {".*", "a"}: false, {"A", "a"}: false,
	} {
		if MatchPath(pair[0], pair[1]) != want {
			t.Errorf("%v: want %v", pair, want)
		}
	}
}

func TestClusterForPrefersTheFullerGlob(t *testing.T) {
	c := mustParse(t, "cluster: other\nclusters: {a: {paths: [apps/**]}, z: {paths: [apps/*/dev]}, b: {paths: [apps]}}")
	for path, want := range map[string]string{"apps": "a", "apps/web": "a", "apps/web/dev/x": "z", "infra": ""} {
		if got := c.ClusterFor(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestAllowMatchesLikeARegularExpression(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		glob := rapid.StringOfN(rapid.RuneFrom([]rune("a/?**")), 0, 5, -1).Draw(t, "glob")
		subject := rapid.StringOfN(rapid.RuneFrom([]rune("a/?")), 0, 5, -1).Draw(t, "subject")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(glob), `\*`, ".*") + "$").MatchString(subject)
		if (Allow{Subject: glob}).Matches("r", subject) != want || (Allow{Subject: glob, Rule: "other"}).Matches("r", subject) {
			t.Fatalf("want %v", want)
		}
	})
}

func TestAllowCountsThroughItsLastDayInUTC(t *testing.T) {
	allow, midnight := Allow{Until: "2027-03-01"}, time.Date(2027, 3, 2, 9, 0, 0, 0, time.FixedZone("east", 9*3600))
	if allow.Expired(midnight.Add(-time.Second)) || !allow.Expired(midnight) || (Allow{}).Expired(midnight) {
		t.Error("the entry does not end at midnight")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	f.Add(orgFile)
	for _, m := range mistakes() {
		f.Add(m.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		own, ownErr := Parse([]byte(text))
		org, orgErr := ParseOrg("dibs.yaml", []byte(text))
		for _, err := range []error{ownErr, orgErr} {
			var typed *Error
			if err != nil && (!errors.As(err, &typed) || typed.Line < 1) {
				t.Errorf("an error without a line: %v", err)
			}
		}
		org.For("acme/web", own).ClusterFor("a/b")
	})
}
