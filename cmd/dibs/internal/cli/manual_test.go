package cli

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite the tables of commands and flags in docs/cli.md")

// The tables are made here because internal/dev/generate may not import this package.
func TestManualListsTheCommandsAndFlags(t *testing.T) {
	const file = "../../../../docs/cli.md"
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	commands := slices.DeleteFunc(slices.Clone((&Command{}).root().Commands()), func(cmd *cobra.Command) bool {
		return !cmd.IsAvailableCommand()
	})
	page := string(content)
	for name, table := range map[string]string{"commands": commandTable(commands), "flags": flagTable(commands)} {
		start, end := "<!-- generated: "+name+" -->\n", "<!-- end -->"
		before, rest, _ := strings.Cut(page, start)
		_, after, found := strings.Cut(rest, end)
		if !found {
			t.Fatalf("docs/cli.md lacks %q, or %q after it", start, end)
		}
		page = before + start + table + end + after
	}
	if *update {
		if err := os.WriteFile(file, []byte(page), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if page != string(content) {
		t.Errorf("docs/cli.md is out of date; run go test ./cmd/dibs/internal/cli -run %s -update", t.Name())
	}
}

func tableRow(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func commandTable(commands []*cobra.Command) string {
	table := "| Command | What it does |\n|---|---|\n"
	for _, cmd := range commands {
		table += tableRow("`dibs "+cmd.Use+"`", cmd.Short)
	}
	return table
}

// flagTable has one row for the commands in which a flag means the same.
func flagTable(commands []*cobra.Command) string {
	type row struct{ flag, meaning string }
	takers := map[row][]string{}
	for _, cmd := range commands {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			r := row{"`" + strings.TrimSpace("--"+f.Name+" "+value) + "`", strings.ToUpper(usage[:1]) + usage[1:]}
			if f.Shorthand != "" {
				r.flag += ", `-" + f.Shorthand + "`"
			}
			if _, isChoice := f.Value.(*choice); isChoice {
				r.meaning += fmt.Sprintf(" (default %s)", f.DefValue)
			}
			takers[r] = append(takers[r], cmd.Name())
		})
	}
	table := "| Flag | Commands | Meaning |\n|---|---|---|\n"
	for _, r := range slices.SortedFunc(maps.Keys(takers), func(a, b row) int {
		return strings.Compare(a.flag+takers[a][0], b.flag+takers[b][0])
	}) {
		table += tableRow(r.flag, strings.Join(takers[r], ", "), r.meaning)
	}
	return table
}
