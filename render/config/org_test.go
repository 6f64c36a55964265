package config

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

const orgFile = `cluster: prod
clusters:
  prod: {aliases: [live], vars: {A: org, B: org}}
  staging:
ignore: [drafts]
rules: {duplicate-route: error}
allow: [{subject: a, reason: org}]
repos:
  team-*: {mode: observe, cluster: staging}
  acme/team-bank: {mode: enforce, locked: [mode, ignore, rules.duplicate-object]}
  "old-*": {register: false}
  old-but-live: {register: true}
`

func mustParseOrg(t *testing.T, text string) *Org {
	t.Helper()
	org, err := ParseOrg("dibs.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return org
}

func TestLaterSettingsWin(t *testing.T) {
	org := mustParseOrg(t, orgFile)
	own := mustParse(t, "cluster: live\nclusters: {live: {vars: {B: own}}}\nignore: [x]\nrules: {unrendered: off}\nallow: [{subject: b, reason: own}]")
	want := &Config{
		Cluster:  "prod",
		Clusters: map[string]Cluster{"prod": {Aliases: []string{"live"}, Vars: map[string]string{"A": "org", "B": "own"}}, "staging": {}},
		Ignore:   []string{"drafts", "x"},
		Rules:    map[string]string{"duplicate-route": "error", "unrendered": "off"},
		Allow:    []Allow{{Subject: "a", Reason: "org"}, {Subject: "b", Reason: "own", Line: 5}},
		Observe:  true,
	}
	if got := org.For("acme/Team-Web", own); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if got := org.For("team-web", nil); got.Cluster != "staging" || got.Clusters["prod"].Vars["B"] != "org" {
		t.Errorf("without a file: %+v", got)
	}
	if org.For("team-web", mustParse(t, "mode: enforce")).Observe || org.For("team-bank", nil).Observe || !org.For("other/team-bank", nil).Observe {
		t.Error("the mode is not the last one set")
	}
}

func noticeLines(c *Config) []int {
	var lines []int
	for _, notice := range c.Notices {
		lines = append(lines, notice.Line)
	}
	return lines
}

func TestLockedKeys(t *testing.T) {
	const text = "mode: observe\nrules:\n  unrendered: off\n  duplicate-object: off\nignore: ['**']"
	own := mustParse(t, text)
	got := mustParseOrg(t, orgFile).For("acme/team-bank", own)
	if got.Observe || len(got.Ignore) != 1 || got.Rules["duplicate-object"] != "" || got.Rules["unrendered"] != "off" ||
		!reflect.DeepEqual(noticeLines(got), []int{1, 4, 5}) {
		t.Errorf("got %+v", got)
	}
	if !reflect.DeepEqual(own, mustParse(t, text)) {
		t.Error("the repository's own configuration was changed")
	}
	all := mustParseOrg(t, "locked: ["+strings.Join(repoKeys, ", ")+"]").For("web", mustParse(t, everyKey))
	if !reflect.DeepEqual(all, &Config{Notices: all.Notices}) || len(all.Notices) != len(repoKeys) {
		t.Errorf("with every key locked: %+v", all)
	}
}

func TestUnlistedClustersAreUnknown(t *testing.T) {
	org := mustParseOrg(t, orgFile)
	got := org.For("web", mustParse(t, "cluster: prdo\nclusters:\n  qa: {paths: [qa]}\ndeploys:\n- {path: a, cluster: dev}"))
	if got.Cluster != "" || got.ClusterFor("qa") != "" || got.Deploys[0].Cluster != "" || !reflect.DeepEqual(noticeLines(got), []int{1, 3, 5}) {
		t.Errorf("got %+v", got)
	}
	got = org.For("web", mustParse(t, "clusters: {qa: {paths: [qa]}}\ndeploys: [{path: 'a[1]', cluster: dev}, {path: b}]"))
	for path, want := range map[string]string{"qa/web": "", "a[1]": "", "a1": "prod", "b": "prod"} {
		if name := got.DefaultFor(path); name != want {
			t.Errorf("%s falls back to %q, want %q", path, name, want)
		}
	}
	if got := mustParseOrg(t, "mode: observe").For("web", mustParse(t, "cluster: any")); got.Cluster != "any" || got.Notices != nil {
		t.Errorf("with no list: %+v", got)
	}
}

func TestRegisters(t *testing.T) {
	org := mustParseOrg(t, orgFile)
	for repo, want := range map[string]bool{"acme/web": true, "acme/old-web": false, "OLD-web": false, "acme/old-but-live": true} {
		if org.Registers(repo) != want {
			t.Errorf("%s: want %v", repo, want)
		}
	}
}

func TestNilOrg(t *testing.T) {
	var org *Org
	if !org.Registers("web") || !reflect.DeepEqual(org.For("web", nil), &Config{}) || !org.For("web", mustParse(t, everyKey)).Observe {
		t.Error("a missing file has an effect")
	}
}

func TestOrgSurvivesJSONWhateverItsLayout(t *testing.T) {
	org := mustParseOrg(t, orgFile)
	encoded, _ := json.Marshal(org)
	commented, _ := json.Marshal(mustParseOrg(t, "# A comment.\n"+orgFile))
	var decoded *Org
	if err := json.Unmarshal(encoded, &decoded); err != nil || !reflect.DeepEqual(decoded, org) || string(encoded) != string(commented) {
		t.Errorf("%v\n%s\n%s", err, encoded, commented)
	}
}

func orgMistakes() []mistake {
	return []mistake{
		{"locked: [modes]", `dibs.yaml:1: "modes" is not a key that can be locked; did you mean "mode"?`, false},
		{"locked: [rules.nothing]", "is not a rule", false},
		{"register: false", "is not a key here", false},
		{"repos:\n  a: {repos: {}}", ":2:", false},
		{"repos:\n  a: {register: never}", "true, false", false},
		{"repos:\n  'a[': {}", "not a valid glob", true},
		{"clusters: {prod: {}}\nrepos:\n  a: {cluster: prdo}",
			`:3: "prdo" is not a cluster that this file lists; did you mean "prod"?`, true},
	}
}

func TestOrgMistakes(t *testing.T) {
	for _, m := range orgMistakes() {
		if _, err := ParseOrg("dibs.yaml", []byte(m.text)); err == nil || !strings.Contains(err.Error(), m.want) {
			t.Errorf("%q: got %v, want %s", m.text, err, m.want)
		}
	}
}

func TestRegisterTakesEachSpellingOfABoolean(t *testing.T) {
	org := mustParseOrg(t, "repos: {a: {register: False}, b: {register: FALSE}, c: {register: True}}")
	if org.Registers("a") || org.Registers("b") || !org.Registers("c") {
		t.Error("a spelling is misread")
	}
}
