package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/words"
)

const (
	// maxLocations keeps a finding with a thousand claimants readable. JSON lists them all.
	maxLocations = 12
	hiddenRepo   = audience.PrivateRepo
)

// outline sorts a report into the parts that the formats for people show.
type outline struct {
	// problems holds the mistakes with a new error or warning, and notices those with only new notices.
	problems, notices, existing, fixed []Mistake
	// gaps holds those to list, and oldGaps counts the others.
	gaps    []gapGroup
	oldGaps int
	// tally counts the findings, as in "1 new error", "2 existing".
	tally []string
}

func (r *Report) outline() (o outline) {
	findings, gaps := r.explainGaps()
	for _, m := range mistakesOf(findings) {
		switch {
		case m[0].Status == Fixed:
			o.fixed = append(o.fixed, m)
		case m[0].Status == Existing:
			o.existing = append(o.existing, m)
		case m[0].Severity == Notice:
			o.notices = append(o.notices, m)
		default:
			o.problems = append(o.problems, m)
		}
	}
	o.gaps = groupGaps(seq.Without(gaps, func(g explainedGap) bool { return g.failed || r.isOld(g) }))
	o.oldGaps = len(seq.Filter(gaps, r.isOld))

	notices := seq.Filter(findings, func(f Finding) bool { return f.Status == New && f.Severity == Notice })
	o.tally = withoutZeros([]string{
		r.count(r.CountNew(Error), "error"), r.count(r.CountNew(Warning), "warning"), r.count(len(notices), "notice"),
		fmt.Sprint(size(o.fixed), " fixed"), fmt.Sprint(size(o.existing), " existing"), fmt.Sprint(len(gaps), " not covered"),
	})
	return o
}

// size counts the findings or the gaps of some groups.
func size[Group ~[]T, T any](groups []Group) (count int) {
	for _, group := range groups {
		count += len(group)
	}
	return count
}

// explainGaps gives each gap the notice that tells of it, and returns the other findings.
func (r *Report) explainGaps() (others []Finding, gaps []explainedGap) {
	unexplained := map[string][]int{}
	for i, gap := range r.Coverage.Gaps {
		gaps = append(gaps, explainedGap{Gap: gap})
		unexplained[gap.Subject] = append(unexplained[gap.Subject], i)
	}
	for _, f := range r.Findings {
		candidates := unexplained[f.Subject]
		if !f.Gap || f.Status == Fixed || len(candidates) == 0 {
			others = append(others, f)
			continue
		}
		gap := &gaps[candidates[0]]
		gap.isNew = gap.isNew || f.Status == New
		// A gap that is an error by default is the repository's fault. Any other only marks how far dibs can see.
		isFault := r.rule(f.Rule).Severity == Error
		if !isFault && f.Severity == Notice && f.Silenced == "" {
			gap.notice, unexplained[f.Subject] = f, candidates[1:]
			continue
		}
		gap.failed = gap.failed || isFault && f.Status == New && f.Severity != Notice && len(candidates) == 1
		others = append(others, f)
	}
	return others, gaps
}

// count calls findings new if there was a target to compare with.
func (r *Report) count(n int, noun string) string {
	if r.Compared {
		noun = "new " + noun
	}
	return words.Plural(n, noun)
}

func withoutZeros(counts []string) []string {
	return seq.Filter(counts, func(count string) bool { return !strings.HasPrefix(count, "0 ") })
}

func (c Coverage) checked() string {
	var parts []string
	if c.Owners > 0 || c.DeployedBy == 0 {
		own := words.Plural(c.Objects, "object") + " of " + words.Plural(c.Owners, "owner")
		if c.Rendered < c.Owners {
			own += fmt.Sprintf(" (%d rendered in full)", c.Rendered)
		}
		parts = append(parts, own)
	}
	if c.DeployedBy > 0 {
		parts = append(parts, "what is deployed from here by "+words.Plural(c.DeployedBy, "other repository")+",")
	}
	checked := "Checked " + strings.Join(parts, ", and ")
	if c.Peers > 0 {
		checked += " against " + words.Plural(c.Peers, "other repository")
	}
	return checked + "."
}

// sentences says what the check looked at.
func (c Coverage) sentences() []string {
	sentences := []string{c.checked()}
	if c.Owners == 0 && c.DeployedBy == 0 {
		sentences = append(sentences, "Found no manifest, kustomization, chart or Tanka environment that looks deployed.")
	}
	if c.Guarded > 0 {
		sentences = append(sentences,
			fmt.Sprintf("%d%% of the objects are guarded: a second claim would be an error.", words.Percent(c.Guarded, c.Objects)))
	}
	if c.UnknownCluster > 0 {
		sentences = append(sentences, "The cluster of "+words.Plural(c.UnknownCluster, "owner")+
			" is unknown; `dibs init` helps to name it.")
	}
	if c.UnknownNamespace > 0 {
		sentences = append(sentences, "Nothing sets the namespace of "+words.Plural(c.UnknownNamespace, "object")+
			"; such objects are compared only within their owner.")
	}
	if len(c.Skipped) > 0 {
		sentences = append(sentences, "Skipped "+words.Plural(len(c.Skipped), "folder")+
			", such as bases and examples; `dibs inventory` says why.")
	}
	return sentences
}

func (f Finding) heading() string { return cmp.Or(f.Title, f.Subject) }

// shortFingerprint returns as much of the fingerprint as "dibs allow" needs.
func (f Finding) shortFingerprint() string { return f.Fingerprint[:min(len(f.Fingerprint), 8)] }

// shownLocations returns the locations to list, and the number left out.
func (f Finding) shownLocations() (shown []Location, more int) {
	n := min(len(f.Locations), maxLocations)
	return f.Locations[:n], len(f.Locations) - n
}

// isStandIn reports whether a cause is listed only to bear the annotation of a change that just deletes files.
func (f Finding) isStandIn(cause Location) bool {
	changed := seq.Filter(f.Locations, func(at Location) bool { return at.Changed })
	return !cause.Changed && len(changed) > 0 && seq.All(changed, func(at Location) bool { return at.HeadPath == "" })
}

// inHead returns the place in the change's head commit, else in the merge result.
func (l Location) inHead() (path string, line int) {
	if l.HeadPath != "" {
		return l.HeadPath, l.HeadLine
	}
	return l.Path, l.Line
}

func (r *Report) isOwn(l Location) bool { return !l.Hidden && (l.Repo == r.Repo || l.Repo == "") }

// place returns "path:line", with the repository's name in front if it is another.
func (r *Report) place(l Location) string {
	switch {
	case l.Hidden:
		return hiddenRepo
	case r.isOwn(l):
		return pathAndLine(l.inHead())
	case l.Path == "":
		return l.Repo
	}
	return l.Repo + ":" + pathAndLine(l.Path, l.Line)
}

func pathAndLine(path string, line int) string {
	if line == 0 {
		return path
	}
	return path + ":" + strconv.Itoa(line)
}

// changeCounts sums the changes up, as in "2 added, 1 moved".
func changeCounts(changes []Change) string {
	counts := seq.Map([]ChangeKind{Added, Removed, Moved, ClusterChanged}, func(kind ChangeKind) string {
		return fmt.Sprint(len(seq.Filter(changes, func(c Change) bool { return c.Kind == kind })), " ", kind.verb())
	})
	return strings.Join(withoutZeros(counts), ", ")
}

func (k ChangeKind) verb() string {
	if k == ClusterChanged {
		return "changed cluster"
	}
	return string(k)
}

// movement returns the change's owner, or its cluster, before and after. If nothing moved, there is only one.
func (c Change) movement() []string {
	switch {
	case c.Kind == ClusterChanged:
		return []string{inBackticks(cmp.Or(c.From, "unknown")), inBackticks(cmp.Or(c.Cluster, "unknown"))}
	case c.From == "":
		return []string{ownerName(c.OwnerName, c.Owner)}
	}
	return []string{ownerName(c.FromName, c.From), ownerName(c.OwnerName, c.Owner)}
}

// ownerName returns an owner as people speak of it, or else its id.
func ownerName(name, id string) string {
	if name == "" && id != "" {
		return inBackticks(id)
	}
	return name
}

func inBackticks(text string) string { return "`" + strings.ReplaceAll(text, "`", "'") + "`" }

func (l Location) ownerName() string { return ownerName(l.Claimant.Name, l.Owner) }

func (r *Report) rule(name string) Rule {
	for _, rule := range r.Rules {
		if rule.Name == name {
			return rule
		}
	}
	return Rule{Name: name}
}
