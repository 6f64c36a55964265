package compare

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestClones prints the table of the clones in DIBS_COMPARE_CLONES, or else of a small generated one.
func TestClones(t *testing.T) {
	folder, dibs := os.Getenv("DIBS_COMPARE_CLONES"), os.Getenv("DIBS_COMPARE_PROGRAM")
	if folder == "" {
		folder = generatedClones(t)
	}
	if dibs == "" {
		dibs = builtDibs(t)
	}
	if !agrees(t, dibs, folder, os.Stdout) {
		t.Error("a real tool contradicts dibs; see the faults below the table")
	}
}

// agrees prints the table of the clones in folder, and reports whether it has no faults.
func agrees(t *testing.T, dibs, folder string, table io.Writer) bool {
	rows, err := compareAll(t.Context(), dibs, folder, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	printTable(table, rows)
	return !slices.ContainsFunc(rows, func(r *row) bool { return len(r.faults) > 0 })
}

func compareAll(ctx context.Context, binary, folder string, progress io.Writer) ([]*row, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	names, err := clonesIn(folder)
	if err != nil {
		return nil, err
	}
	t, err := newTools(binary)
	if err != nil {
		return nil, err
	}
	defer t.close()
	var rows []*row
	for _, name := range names {
		dir, err := filepath.EvalSymlinks(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		fmt.Fprintln(progress, "comparing", name)
		r := &row{name: name}
		if err := r.measure(ctx, t, dir); err != nil {
			r.fault("%v", err)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		rows = append(rows, r)
	}
	if len(rows) == 0 {
		return nil, errors.New(folder + " holds no clones")
	}
	return rows, nil
}

// clonesIn lists the clones in folder, each as NAME or OWNER/NAME.
func clonesIn(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		dir := filepath.Join(folder, entry.Name())
		if !isDir(dir) || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		nested, err := fs.Glob(os.DirFS(dir), "*/.git")
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || len(nested) == 0 {
			names = append(names, entry.Name())
			continue
		}
		for _, marker := range nested {
			names = append(names, filepath.Join(entry.Name(), filepath.Dir(marker)))
		}
	}
	return names, nil
}

func printTable(w io.Writer, rows []*row) {
	fmt.Fprintln(w, "| repository | commit | owners | objects | collision errors | collision warnings | other warnings "+
		"| render errors (confirmed) | unrendered | other notices | roots (compared) | same ids | seconds |")
	fmt.Fprintln(w, "|---|---|"+strings.Repeat("--:|", 11))
	var total row
	for _, r := range rows {
		total.owners += r.owners
		total.objects += r.objects
		total.errors += r.errors
		total.warnings += r.warnings
		fmt.Fprintf(w, "| %s | %s | %d | %d | %d | %d | %d | %d (%d) | %d | %d | %d (%d) | %d | %.1f |\n",
			r.name, r.commit, r.owners, r.objects, r.collisionErrors, r.collisionWarnings, r.otherWarnings,
			r.renderErrors, r.confirmed, r.unrendered, r.otherNotices, r.roots, r.compared, r.same, r.took.Seconds())
	}
	fmt.Fprintf(w, "\nIn all: owners %d, objects %d, errors %d, warnings %d\n", total.owners, total.objects, total.errors, total.warnings)
	list := func(heading string, lines func(*row) []string) {
		for _, r := range rows {
			for _, line := range lines(r) {
				fmt.Fprintf(w, "%s- %s: %s\n", heading, r.name, strings.Join(strings.Fields(line), " "))
				heading = ""
			}
		}
	}
	list("\nTo judge by reading:\n\n", func(r *row) []string { return r.toJudge })
	list("\nFaults:\n\n", func(r *row) []string { return r.faults })
}
