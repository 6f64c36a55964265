// Generate writes what repeats the lists of rules, tools and kinds of claim: the rule names that the configuration
// accepts, their part of the JSON Schema, and the manual's tables. It also writes the tables of configuration keys from
// the schema's descriptions, and those of the Action from action.yml. In each file it replaces only what lies between
// two markers.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/claims"
	"github.com/dibs/dibs/internal/rules"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
)

//go:generate go run .

// root is the repository's, as seen from this folder.
const root = "../../../"

const schema = "docs/dibs.schema.json"

// part is the text of a file from the end of one marker to the start of the next.
type part struct{ file, start, end, text string }

func main() {
	for _, p := range parts() {
		_, fresh, err := p.apply()
		if err == nil {
			err = os.WriteFile(root+p.file, []byte(fresh), 0o600)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func parts() []part {
	table := func(file, name, text string) part {
		return part{file, "<!-- generated: " + name + " -->\n", "<!-- end -->", text}
	}
	return []part{
		{"render/config/rule_names.go", "[]string{\n", "}", ruleNames("\t%q", ",\n") + ",\n"},
		{schema, `"rule": {` + "\n" + `      "enum": [`, "\n      ]", ruleNames("\n        %q", ",")},
		{schema, `          "mode",`, "\n        ]", ruleNames("\n          \"rules.%s\"", ",")},
		table("docs/rules.md", "rules", ruleTable()),
		table("docs/claims.md", "claims", claimTable()),
		table("docs/discovery.md", "tools", toolTable()),
		table("docs/configuration.md", "keys", keyTable("")),
		table("docs/configuration.md", "cluster", keyTable("cluster")),
		table("docs/configuration.md", "deploy", keyTable("deploy")),
		table("docs/configuration.md", "allow", keyTable("allow")),
		table("docs/configuration.md", "claim", keyTable("claim")),
		table("docs/action.md", "inputs", actionTables()),
	}
}

// apply returns the part's file as it is, and as it should be.
func (p part) apply() (present, fresh string, err error) {
	content, err := os.ReadFile(root + p.file)
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(content), p.start)
	_, after, found := strings.Cut(rest, p.end)
	if !found {
		return "", "", fmt.Errorf("%s lacks %q, or %q after it", p.file, p.start, p.end)
	}
	return string(content), before + p.start + p.text + p.end + after, nil
}

func ruleNames(format, separator string) string {
	names := seq.Map(rules.All(), func(rule rules.Rule) string { return fmt.Sprintf(format, rule.Name) })
	return strings.Join(names, separator)
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func head(cells ...string) string { return row(cells...) + strings.Repeat("|---", len(cells)) + "|\n" }

func ruleTable() string {
	text := head("Rule", "Default", "Subject", "Reports")
	for _, rule := range rules.All() {
		link := fmt.Sprintf("[%s](../internal/rules/help/%[1]s.md)", rule.Name)
		text += row(link, string(rule.Severity), rule.Subject, strings.TrimSuffix(rule.Summary, "."))
	}
	return text
}

func claimTable() string {
	text := head("Target", "Claimed by", "Unique in", "If two claim it", "At worst", "Not if")
	for _, kind := range claims.All() {
		severity := report.Warning
		if kind.Fails {
			severity = report.Error
		}
		scope := kind.Scope.String()
		if kind.Name == claims.Configured {
			scope = "its `scope`"
		}
		text += row("`"+kind.Subject+"`", kind.Claimants, scope, kind.Harm, string(severity), cmp.Or(kind.Sharing, "–"))
	}
	return text
}

func toolTable() string {
	text := head("Kind", "Tool", "An owner is")
	for _, kind := range tools.Kinds() {
		text += row("`"+string(kind.Name)+"`", tools.Of(kind.Name).Name, kind.Summary)
	}
	return text
}
