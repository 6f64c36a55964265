// Package starter works out a first .dibs.yaml for a repository, and a first dibs.yaml for its organisation.
//
// It gathers the ways in which the repositories speak of clusters, and joins those that Git shows to be one. Two names
// put two owners apart for good, so a cluster gets one only if Git shows it to be apart from every other that has one.
// [Make] then tries the settings on all repositories. Whatever fails either test is written as a comment, with the reason.
package starter

import (
	"cmp"
	"slices"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/world"
	"github.com/dibs/dibs/render/config"
)

// maxTrials bounds the time spent on finding out which of many settings is the one that changes a finding.
const maxTrials = 40

// Files holds the texts of the first repository's file and of the organisation's. One that is not written is empty.
type Files struct{ Own, Org string }

// Outcome is how the repositories fare under one configuration.
type Outcome struct {
	Repos    []*world.Repository
	Findings []report.Finding
}

// Request says what to work out.
type Request struct {
	// Own and Org say which files are to be written.
	Own, Org bool
	// Existing is the organisation's configuration, if it has one already.
	Existing *config.Org
	// Try checks all repositories as if the files that are not empty were there.
	Try func(Files) (Outcome, error)
	// List returns the names in a folder of a repository.
	List func(repo *world.Repository, dir string) []string
}

// Plan is a first configuration, and what it leaves open.
type Plan struct {
	request     Request
	clusters    []*candidate
	conventions []*convention
	// own is the repository whose file is written, if any.
	own string
	// before is the outcome without the files, and after is that with them. confirmed also has the harmless guesses of
	// which folders are clusters.
	before, after, confirmed Outcome
	trials                   int
	// forOneCluster remembers, for the advice, whether all in a folder may go to one cluster.
	forOneCluster map[string]bool
}

// ProposeOrg returns a commented dibs.yaml for an organisation, or "" if there is nothing to propose.
// It goes by the owners of the given repositories alone, and renders nothing. So it cannot try what it proposes, and
// leaves as comments the patterns and the folders for which only a name speaks.
func ProposeOrg(repos []*world.Repository) string {
	p := &Plan{request: Request{Org: true}}
	p.clusters, p.conventions = infer(repos, func(*world.Repository, string) []string { return nil })
	p.doubtUnlistable()
	const untried = "Its effect on the findings was not tested; dibs init --with tests it."
	for _, c := range p.clusters {
		if len(c.placements) == 0 {
			c.naming.doubt = cmp.Or(c.naming.doubt, untried)
		}
		c.naming.active, c.guessing.doubt = c.naming.doubt == "" && c.isNews(), untried
	}
	for _, v := range p.conventions {
		v.doubt = cmp.Or(v.doubt, untried)
	}
	if len(p.conventions) == 0 && !slices.ContainsFunc(p.clusters, (*candidate).isNews) {
		return ""
	}
	return p.orgFile()
}

// isNews reports whether a cluster's entry says more than the configuration does.
func (c *candidate) isNews() bool {
	return len(c.configured) != 1 || len(c.aliases) > 0 || len(c.folders) > 0
}

// Make infers settings, and keeps active those that pass a trial on all repositories.
func Make(request Request) (*Plan, error) {
	before, err := request.Try(Files{})
	if err != nil {
		return nil, err
	}
	p := &Plan{request: request, before: before, after: before, forOneCluster: map[string]bool{}}
	p.clusters, p.conventions = infer(before.Repos, request.List)
	if request.Own {
		p.own = before.Repos[0].Name
	}
	if request.Org {
		p.doubtUnlistable()
	} else {
		p.keepToOwn()
	}
	// Each round builds on the names that the earlier ones have kept.
	for _, round := range []func() []step{p.provenSteps, p.namingSteps, p.guessingSteps} {
		if err := p.adopt(round()); err != nil {
			return nil, err
		}
	}
	return p, p.previewSites()
}

// previewSites tries the folders that may be named for clusters. They stay comments, but the reader learns what they
// would gain, and which of them would do harm.
func (p *Plan) previewSites() error {
	sites := seq.Filter(p.clusters, func(c *candidate) bool { return c.naming.doubt == doubtSite })
	for _, c := range sites {
		c.naming.doubt = ""
	}
	written := p.after
	err := p.adopt(seq.Map(sites, func(c *candidate) step { return step{setting: &c.naming, mayRaise: true} }))
	p.confirmed, p.after = p.after, written
	for _, c := range sites {
		c.naming = setting{doubt: cmp.Or(c.naming.doubt, doubtSite)}
	}
	return err
}

// doubtUnlistable doubts all names if two configured ones may be one cluster. The organisation's list must hold both,
// which would put them apart.
func (p *Plan) doubtUnlistable() {
	configured := seq.Filter(p.clusters, (*candidate).isConfigured)
	for i, a := range configured {
		b, mayBeOne := seq.Find(configured[i+1:], func(b *candidate) bool { return !a.relates(b, cluster.Different) })
		if !mayBeOne {
			continue
		}
		for _, c := range p.clusters {
			c.naming.doubt = cmp.Or(c.naming.doubt,
				"First settle whether "+a.name+" and "+b.name+" are one cluster: listing both declares them different.")
		}
		return
	}
}

// keepToOwn drops what the repository's own file has no place for.
func (p *Plan) keepToOwn() {
	p.conventions = seq.Filter(p.conventions, func(v *convention) bool { return slices.Contains(v.repos(), p.own) })
	for _, c := range p.clusters {
		isListed := p.request.Existing.For(p.own, &config.Config{Cluster: c.name}).Cluster != ""
		switch {
		case !slices.Contains(c.repos(), p.own):
			c.naming.doubt = "This repository deploys nothing to that cluster."
		case !isListed:
			c.naming.doubt = cmp.Or(c.naming.doubt, "First add it to the organisation's file.")
		}
	}
}

// isProven reports whether Git shows that several repositories share the cluster. If so, naming it may turn a warning
// into an error, which is the purpose of the name.
func (c *candidate) isProven() bool {
	repos := seq.Map(c.placements, func(p model.Placement) string { return p.Repo })
	for _, f := range c.folders {
		if !f.guess {
			repos = append(repos, f.repo)
		}
	}
	return !c.byName && len(seq.Distinct(repos)) > 1
}

func (p *Plan) provenSteps() []step {
	proven := seq.Filter(p.clusters, func(c *candidate) bool { return c.isNews() && c.isProven() })
	return seq.Map(proven, func(c *candidate) step { return step{setting: &c.naming, mayRaise: true} })
}

func (p *Plan) namingSteps() []step {
	others := seq.Filter(p.clusters, func(c *candidate) bool { return c.isNews() && !c.isProven() })
	return seq.Map(others, func(c *candidate) step { return step{setting: &c.naming} })
}

func (p *Plan) guessingSteps() (steps []step) {
	named := map[string]bool{}
	for _, c := range p.clusters {
		named[c.name] = c.naming.active || c.isConfigured() && c.naming.doubt == ""
		if c.naming.active && slices.ContainsFunc(c.folders, func(f folder) bool { return f.guess }) {
			steps = append(steps, step{setting: &c.guessing})
		}
	}
	for _, v := range p.conventions {
		if name, lacking := seq.Find(v.clusters, func(name string) bool { return !named[name] }); lacking {
			v.doubt = cmp.Or(v.doubt, "First confirm the cluster "+name+".")
		}
		steps = append(steps, step{setting: &v.setting})
	}
	return steps
}

// step is a setting to try.
type step struct {
	setting  *setting
	mayRaise bool
}

// adopt switches on the steps that have no doubt. If their trial fails, it tries each half by itself.
func (p *Plan) adopt(steps []step) error {
	steps = seq.Filter(steps, func(s step) bool { return s.setting.doubt == "" })
	if len(steps) == 0 {
		return nil
	}
	objection, err := p.try(steps)
	if objection == "" || err != nil {
		return err
	}
	if len(steps) == 1 || p.trials >= maxTrials {
		for _, s := range steps {
			s.setting.doubt = objection
		}
		return nil
	}
	if err := p.adopt(steps[:len(steps)/2]); err != nil {
		return err
	}
	return p.adopt(steps[len(steps)/2:])
}

// try switches some steps on, and off again if there is an objection to them.
func (p *Plan) try(steps []step) (objection string, err error) {
	if p.trials >= maxTrials {
		return "It was not tested, as too many other settings had failed: try it, and compare the findings.", nil
	}
	p.trials++
	for _, s := range steps {
		s.setting.active = true
	}
	after, err := p.request.Try(p.Files())
	if err != nil {
		return "", err
	}
	objection = objectTo(p.after, after, steps[0].mayRaise)
	if objection == "" {
		p.after = after
	}
	for _, s := range steps {
		s.setting.active = objection == ""
	}
	return objection, nil
}
