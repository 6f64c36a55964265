package compare

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/checks/report"
)

// row is one clone's result.
type row struct {
	name, commit                                      string
	owners, objects                                   int
	errors, warnings                                  int
	collisionErrors, collisionWarnings, otherWarnings int
	renderErrors, confirmed, unrendered, otherNotices int
	roots, compared, same                             int
	// took is the time of a check with an empty cache.
	took time.Duration
	// toJudge holds the findings that no real tool can confirm, and faults what one refutes.
	toJudge, faults []string
}

func (r *row) fault(format string, args ...any) {
	r.faults = append(r.faults, fmt.Sprintf(format, args...))
}

// inventory is what the comparison needs of the JSON of "dibs inventory".
type inventory struct{ Owners []listedOwner }

type listedOwner struct {
	ID, Tool, Path string
	Guessed        bool
	Objects        []struct{ ID string }
	Notes          []struct{ Reason string }
}

// ask runs dibs offline, and decodes its answer.
func (t *tools) ask(ctx context.Context, answer any, args ...string) error {
	env := append(os.Environ(), "DIBS_CACHE_DIR="+t.cache())
	printed, err := output(ctx, env, t.dibs, append(args, "--offline", "--format", "json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal(printed, answer)
}

func (t *tools) cache() string { return filepath.Join(t.scratch, "cache") }

func (r *row) measure(ctx context.Context, t *tools, clone string) error {
	commit, _ := output(ctx, nil, "git", "--git-dir", filepath.Join(clone, ".git"), "rev-parse", "HEAD")
	r.commit = fmt.Sprintf("%.7s", commit)
	if err := os.RemoveAll(t.cache()); err != nil {
		return err
	}
	var checked report.Report
	start := time.Now()
	if err := t.ask(ctx, &checked, "check", clone, "--fail-on", "never"); err != nil {
		return err
	}
	r.took, r.owners, r.objects = time.Since(start), checked.Coverage.Owners, checked.Coverage.Objects
	var listed inventory
	if err := t.ask(ctx, &listed, "inventory", clone); err != nil {
		return err
	}
	for _, f := range checked.Findings {
		r.count(f)
		if f.Rule == "render-error" {
			r.confirm(ctx, t, clone, f, listed.Owners)
		} else if f.Severity != report.Notice {
			r.judge(f)
		}
	}
	return r.compareRoots(ctx, t, clone)
}

func (r *row) count(f report.Finding) {
	switch f.Severity {
	case report.Error:
		r.errors++
	case report.Warning:
		r.warnings++
	}
	switch {
	case f.Rule == "render-error":
		r.renderErrors++
	case f.Rule == "unrendered":
		r.unrendered++
	case f.Severity == report.Notice:
		r.otherNotices++
	case !f.Collision:
		r.otherWarnings++
	case f.Severity == report.Error:
		r.collisionErrors++
	default:
		r.collisionWarnings++
	}
}

func (r *row) judge(f report.Finding) {
	var places []string
	for _, at := range f.Locations {
		if !at.Cause {
			places = append(places, fmt.Sprintf("%s:%d", at.Path, at.Line))
		}
	}
	const shown = 3
	r.toJudge = append(r.toJudge, fmt.Sprintf("%s %s %s at %s", f.Severity, f.Rule, f.Subject,
		strings.Join(places[:min(len(places), shown)], ", ")))
}

// confirm gives the real tool what dibs says is broken.
func (r *row) confirm(ctx context.Context, t *tools, clone string, f report.Finding, owners []listedOwner) {
	i := slices.IndexFunc(owners, func(o listedOwner) bool { return o.ID == f.Locations[0].Owner })
	if i < 0 {
		r.judge(f)
		return
	}
	owner := owners[i]
	var err error
	switch dir := filepath.Join(clone, owner.Path); {
	case owner.Tool == "plain":
		err = t.buildFile(ctx, filepath.Join(clone, f.Locations[0].Path))
	case owner.Tool == "helm":
		_, err = t.template(ctx, dir)
	case !isDir(dir):
		_, err = os.Stat(dir)
	case kustomizationIn(dir) != "" && !hasRemoteParts(dir, map[string]bool{}):
		_, err = t.build(ctx, dir)
	}
	switch {
	case err != nil:
		r.confirmed++
	case owner.Guessed:
		r.fault("the real tool renders %s, but dibs says: %s", owner.Path, f.Message)
	default:
		// The error may lie in what the deployer adds, which the real tool was not given.
		r.judge(f)
	}
}
