package compare

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/checks/report"
)

// TestPlanted plants collisions in copies of the labelled clones in DIBS_COMPARE_CLONES, or else of a small generated one.
func TestPlanted(t *testing.T) {
	folder, dibs := os.Getenv("DIBS_COMPARE_CLONES"), os.Getenv("DIBS_COMPARE_PROGRAM")
	text, err := os.ReadFile("testdata/deployed.yaml")
	if err != nil {
		t.Fatal(err)
	}
	labelled := parseLabels(t, text)
	if folder == "" {
		folder, labelled = generatedFleet(t), parseLabels(t, []byte(fleetLabels))
	}
	if dibs == "" {
		dibs = builtDibs(t)
	}
	if !findsPlanted(t, dibs, folder, labelled, os.Stdout) {
		t.Error("dibs contradicts the labels; see the faults below the table")
	}
}

func parseLabels(t *testing.T, text []byte) []labels {
	var labelled []labels
	if err := yaml.UnmarshalStrict(text, &labelled); err != nil {
		t.Fatal(err)
	}
	return labelled
}

// tally counts pairs by the worst that dibs says of them.
type tally struct{ pairs, errors, warnings int }

func (c *tally) add(worst report.Severity) {
	c.pairs++
	switch worst {
	case report.Error:
		c.errors++
	case report.Warning:
		c.warnings++
	}
}

func (c tally) String() string { return fmt.Sprintf("%d | %d | %d", c.pairs, c.errors, c.warnings) }

// score is the result of one repository, or of all.
type score struct{ together, apart tally }

func (s *score) add(p pair, worst report.Severity) {
	if p.oneCluster {
		s.together.add(worst)
	} else {
		s.apart.add(worst)
	}
}

// findsPlanted prints the table of planted collisions, and reports whether it has no faults.
func findsPlanted(t *testing.T, dibs, folder string, labelled []labels, table io.Writer) bool {
	fmt.Fprintln(table, "| repository | pairs on one cluster | new errors | warnings | pairs on two clusters | new errors | warnings |")
	fmt.Fprintln(table, "|---|"+strings.Repeat("--:|", 6))
	var total score
	var faults []string
	for _, l := range labelled {
		var own score
		alarms := newAlarms(t, dibs, folder, l)
		for _, p := range l.pairs() {
			var worst report.Severity
			for _, f := range alarms {
				if p.explains(f) && worst != report.Error {
					worst = f.Severity
				}
			}
			own.add(p, worst)
			total.add(p, worst)
			switch {
			case p.oneCluster && worst != report.Error:
				faults = append(faults, fmt.Sprintf("%s: no error for %s and %s", l.Repository, p.first, p.second))
			case !p.oneCluster && worst != "":
				faults = append(faults, fmt.Sprintf("%s: false %s for %s and %s", l.Repository, worst, p.first, p.second))
			}
			alarms = slices.DeleteFunc(alarms, p.explains)
		}
		for _, f := range alarms {
			faults = append(faults, fmt.Sprintf("%s: not planted: %s %s %s", l.Repository, f.Severity, f.Rule, f.Subject))
		}
		fmt.Fprintf(table, "| %s | %s | %s |\n", l.Repository, own.together, own.apart)
	}
	fmt.Fprintf(table, "| total | %s | %s |\n", total.together, total.apart)
	if len(faults) > 0 {
		fmt.Fprintf(table, "\nFaults:\n\n- %s\n", strings.Join(faults, "\n- "))
	}
	return len(faults) == 0
}

func (p pair) explains(f report.Finding) bool {
	return f.Collision && strings.HasSuffix(f.Subject, "/"+p.name)
}

// newAlarms plants a repository's pairs, and returns the errors and warnings that the second commit brings.
func newAlarms(t *testing.T, dibs, folder string, l labels) []report.Finding {
	clone, err := filepath.Abs(filepath.Join(folder, l.Repository))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := plant(t.Context(), clone, dir, l); err != nil {
		t.Fatalf("%s at %s: %v", l.Repository, l.Commit, err)
	}
	var checked report.Report
	programs := tools{dibs: dibs, scratch: t.TempDir()}
	if err := programs.ask(t.Context(), &checked, "check", dir, "--base=HEAD^", "--fail-on", "never"); err != nil {
		t.Fatalf("%s: %v", l.Repository, err)
	}
	return slices.DeleteFunc(checked.Findings, func(f report.Finding) bool { return f.Status != report.New || f.Severity == report.Notice })
}

// fleet sends a kustomization, a chart and a plain folder to one cluster, and a plain folder to another.
const fleet = `
-- apps.yaml --
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: apps, namespace: argocd}
spec:
  generators:
    - list:
        elements: [{app: web, at: east}, {app: db, at: east}, {app: jobs, at: east}, {app: mail, at: west}]
  template:
    metadata: {name: "{{app}}"}
    spec:
      project: default
      source: {repoURL: "https://github.com/acme/fleet.git", path: "{{app}}"}
      destination: {server: "https://{{at}}.example.com", namespace: shop}
-- web/kustomization.yaml --
configMapGenerator: [{name: web}]
-- db/Chart.yaml --
{apiVersion: v2, name: db, version: 1.0.0}
-- jobs/cm.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: jobs}}
-- mail/cm.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: mail}}
`

const fleetLabels = `
- repository: acme/fleet
  commit: HEAD
  clusters: [{name: east, folders: [web, db, jobs]}, {name: west, folders: [mail]}]
`

// generatedFleet returns a folder with the clone acme/fleet, and fails the test if that clone is altered.
func generatedFleet(t *testing.T) string {
	folder := t.TempDir()
	clone := filepath.Join(folder, "acme", "fleet")
	if err := txtar.Write(txtar.Parse([]byte(fleet)), clone); err != nil {
		t.Fatal(err)
	}
	if err := git(t.Context(), clone, []string{"init"}); err != nil {
		t.Fatal(err)
	}
	if err := commitAll(t.Context(), clone); err != nil {
		t.Fatal(err)
	}
	before := contents(t, clone)
	t.Cleanup(func() {
		if !maps.Equal(before, contents(t, clone)) {
			t.Error("the clone was altered")
		}
	})
	return folder
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(file)
		files[file] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestTally(t *testing.T) {
	folder, dibs := generatedFleet(t), builtDibs(t)
	swapped := strings.NewReplacer("jobs", "mail", "mail", "jobs").Replace(fleetLabels)
	for _, test := range []struct {
		name, labels, edit string
		finds              bool
		want               []string
	}{
		{"agreement", fleetLabels, "", true, []string{"| total | 2 | 2 | 0 | 1 | 0 | 0 |"}},
		{"a miss and a false error", swapped, "", false, []string{
			"| total | 2 | 1 | 0 | 1 | 1 | 0 |", "no error for db and mail", "false error for web and jobs",
		}},
		{"only warnings", swapped, `s|"severity": "error"|"severity": "warning"|`, false, []string{
			"| total | 2 | 0 | 1 | 1 | 0 | 1 |", "no error for web and db", "false warning for web and jobs",
		}},
		{"errors that are not new", fleetLabels, `s|"status": "new"|"status": "existing"|`, false, []string{"| total | 2 | 0 | 0 |"}},
		{"another object", fleetLabels, "s|dibs-planted-000|admin|", false, []string{"not planted: error duplicate-object "}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var table bytes.Buffer
			got := findsPlanted(t, editedDibs(t, dibs, test.edit), folder, parseLabels(t, []byte(test.labels)), &table)
			if got != test.finds {
				t.Errorf("findsPlanted is %t, want %t\n%s", got, test.finds, &table)
			}
			for _, part := range test.want {
				if !strings.Contains(table.String(), part) {
					t.Errorf("%q is not in\n%s", part, &table)
				}
			}
		})
	}
}
