package check

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/internal/world"
	"github.com/dibs/dibs/render/config"
)

// gap is something that was not checked, before it is known who reads it.
type gap struct {
	report.Gap
	// Claim is the note that the reason comes from, if any.
	Claim *finding.Claim `json:"claim,omitempty"`
}

// measure fills in what the check covered. The findings are not yet silenced, as an accepted gap is still one.
func (r *run) measure(findings []*finding.Finding) {
	repos := r.world.Repos()
	coverage := &r.result.Coverage
	census := repos[0].Census()
	coverage.Owners, coverage.Rendered, coverage.UnknownCluster = census.Owners, census.Rendered, census.Unplaced
	coverage.Objects, coverage.Guarded, coverage.UnknownNamespace = census.Objects, census.Guarded, census.WithoutNamespace
	coverage.Skipped = seq.Map(repos[0].Skipped, func(skip model.Skip) report.Skip { return report.Skip(skip) })
	r.measureFolder(repos[0])
	if r.options.Comparison != nil {
		coverage.Conflicts = r.options.Comparison.Conflicts
		r.measureSkipped(repos[0])
	}
	for _, f := range findings {
		if claim := f.Claims[0]; f.Gap && f.Status != report.Fixed && f.Silenced == "" {
			found := report.Gap{Repo: claim.Repo, Subject: f.Subject.String(), Reason: claim.Note.Reason, Touched: r.touchesGap(f)}
			r.addGap(found, &claim)
		}
	}
	r.measurePeers()
}

// measureFolder says so if nothing is applied from the one folder that was asked for.
func (r *run) measureFolder(repo *world.Repository) {
	if r.options.Under == "" || r.options.Under == "." || slices.ContainsFunc(repo.Owners, func(o *model.Owner) bool {
		return vfs.Holds(r.options.Under, o.Path) ||
			slices.ContainsFunc(o.Objects(), func(object model.Object) bool { return vfs.Holds(r.options.Under, object.At.Path) })
	}) {
		return
	}
	reason := "no owner applies an object from this folder"
	skip, found := seq.Find(repo.Skipped, func(skip model.Skip) bool {
		return vfs.Holds(skip.Path, r.options.Under) || vfs.Holds(r.options.Under, skip.Path)
	})
	if found {
		reason += ": " + skip.Reason
	}
	r.addGap(report.Gap{Repo: repo.Name, Subject: r.options.Under, Reason: reason}, nil)
}

func (r *run) addGap(found report.Gap, claim *finding.Claim) {
	r.result.Gaps = append(r.result.Gaps, gap{found, claim})
}

// touchesGap reports whether the change edits something that dibs cannot see, and nothing else says so or accepts it.
func (r *run) touchesGap(f *finding.Finding) bool {
	if r.diff == nil || f.Severity == off || f.Status == report.New && f.Severity != report.Notice || r.policy.accepts(f) {
		return false
	}
	return r.changesInputs(f) || slices.ContainsFunc(f.Claims, func(claim finding.Claim) bool {
		if !f.IsAbout(claim) {
			return r.changed(claim.At)
		}
		return r.diff.Touches(claim.Source.Owner)
	})
}

// changesInputs reports whether the change edits a file of the unrendered tool that a finding tells of.
func (r *run) changesInputs(f *finding.Finding) bool {
	own := r.world.Repos()[0]
	note, _ := seq.Find(own.Notes, func(note model.Note) bool { return note.File == f.Subject.String() })
	return f.Claims[0].Repo == own.Name && slices.ContainsFunc(r.options.Comparison.Changed, func(file string) bool {
		return slices.ContainsFunc(note.Inputs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) })
	})
}

func (r *run) measurePeers() {
	for _, peer := range r.world.Repos()[1:] {
		r.result.Coverage.Peers++
		if peer.Index != nil && r.world.Involves(peer) {
			r.result.Coverage.DeployedBy++
		}
		for _, reason := range gapsOf(peer) {
			r.addGap(report.Gap{Repo: peer.Name, Reason: reason}, nil)
		}
	}
}

// gapsOf says why a peer may have claims that the check did not meet.
func gapsOf(peer *world.Repository) (reasons []string) {
	if peer.Problem != "" {
		reasons = append(reasons, peer.Problem)
	}
	if peer.ConfigError != nil {
		reasons = append(reasons, "its "+config.FileName+" has an error, so its clusters and deploys entries may be missing or out of date")
	}
	stale := len(seq.Filter(peer.View.Owners, func(o *model.Owner) bool { return o.Stale }))
	blind := len(seq.Filter(peer.View.Owners, func(o *model.Owner) bool { return !o.Stale && !o.Rendered() }))
	if stale > 0 {
		reasons = append(reasons, fmt.Sprintf("%d of its owners no longer render, so their last good claims were used", stale))
	}
	if blind > 0 {
		reasons = append(reasons, fmt.Sprintf("%d of its %d owners could not be rendered in full", blind, len(peer.Owners)))
	}
	if slices.ContainsFunc(peer.Notes, func(note model.Note) bool { return note.Inputs != nil }) {
		reasons = append(reasons, "it also deploys with a tool that dibs does not render")
	}
	return reasons
}

// measureSkipped names each skipped folder in which the change edits a file that no owner reads.
// Such a gap is not Touched, since the folder is assumed not to be deployed: an edited example leaves the check green.
func (r *run) measureSkipped(repo *world.Repository) {
	reasons := map[string]string{}
	for _, skip := range repo.Skipped {
		reasons[skip.Path] = skip.Reason
	}
	folders := map[string]string{}
	for _, file := range r.options.Comparison.Changed {
		dir := skippedFolderOf(file, reasons)
		if dir != "" && mayBeManifest(file) && (r.options.Under == "" || r.options.Under == "." || vfs.Holds(r.options.Under, file)) {
			folders[file] = dir
		}
	}
	if len(folders) == 0 {
		return
	}
	// An owner that reads a changed file has changed itself. A plain folder reads all its files, whatever they hold.
	for _, owner := range slices.Concat(r.diff.New, r.diff.Old) {
		forgetRead(folders, owner, repo.Name)
	}
	for _, owner := range repo.Owners {
		if tools.Kind(owner.Tool).Loose {
			maps.DeleteFunc(folders, func(file, _ string) bool { return owner.Path == path.Dir(file) })
		}
	}
	unread := seq.Filter(r.options.Comparison.Changed, func(file string) bool { return folders[file] != "" })
	for _, file := range seq.DistinctBy(unread, func(file string) string { return folders[file] }) {
		reason := "this change edits " + file + ", which no owner reads. The folder is skipped: " + reasons[folders[file]]
		r.addGap(report.Gap{Repo: repo.Name, Subject: folders[file], Reason: reason}, nil)
	}
}

// skippedFolderOf returns the nearest skipped path at or above a file, or "".
func skippedFolderOf(file string, reasons map[string]string) string {
	dir := file
	for reasons[dir] == "" {
		if dir == "." {
			return ""
		}
		dir = path.Dir(dir)
	}
	return dir
}

// mayBeManifest leaves out what configures dibs and GitHub.
func mayBeManifest(file string) bool {
	name := path.Base(file)
	if name == config.FileName || path.Dir(file) == ".github" || vfs.Holds(".github/workflows", file) {
		return false
	}
	return manifest.HasExtension(name) ||
		slices.ContainsFunc(tools.Layouts(), func(layout tool.Layout) bool { return slices.Contains(layout.UnitFiles, name) })
}

// forgetRead drops from a map the files of a repository that an owner reads.
func forgetRead(files map[string]string, owner *model.Owner, repo string) {
	places := append(readBy(owner), owner.At)
	for _, object := range owner.Objects() {
		places = append(append(places, object.At), object.Also...)
	}
	for _, note := range owner.Notes {
		places = append(places, note.At...)
	}
	for _, at := range places {
		if at.Repo == repo {
			delete(files, at.Path)
		}
	}
	// Reads lists no file of another repository, so there whole folders count.
	maps.DeleteFunc(files, func(file, _ string) bool {
		return owner.Repo != repo && slices.ContainsFunc(places, func(at model.Location) bool {
			return at.Repo == repo && vfs.Holds(path.Dir(file), at.Path)
		})
	})
}
