package codeowners

import (
	"strings"
	"testing"
)

func TestOwners(t *testing.T) {
	rules := Parse([]byte("\uFEFF* @all\r\n# a comment\n*.json @Acme/JSON # why\n/deploy/ @deploy ops@example.com\ndocs/* @docs\n" +
		"apps/ @apps\n/apps/free\n!negated @never\n/bad team\n/with\\ space/ @space\n/[ab] @brackets\n**/logs @logs\n"))
	for path, want := range map[string]string{
		"a.yaml": "@all", "x/a.json": "@acme/json", "deploy/x/a.json": "@deploy ops@example.com", "x/deploy/a": "@all",
		"docs/a": "@docs", "docs/x/a": "@all", "x/apps/a": "@apps", "apps": "@all", "apps/free/a": "", "negated": "@all", "bad": "@all",
		"with space/a": "@space", "[ab]": "@brackets", "a": "@all", "x/y/logs/a": "@logs",
	} {
		if got := strings.Join(rules.Owners(path), " "); got != want {
			t.Errorf("%s is owned by %q, want %q", path, got, want)
		}
	}
}
