package argocd

import (
	"cmp"
	"errors"
	"text/template"

	placement "github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// expansion is what one top-level generator gives.
type expansion struct {
	apps []generatedApp
	// unseen says why an Application of a stand-in is left out, although it may exist.
	unseen error
	// lacking names the metadata that Applications of stand-ins were made without.
	lacking []string
}

// expand runs a top-level generator until its stand-ins need no further split.
func (job generation) expand(g *generator, spec map[string]any) (expansion, error) {
	if err := g.expandable(spec); err != nil {
		return expansion{}, err
	}
	for range maxRounds {
		before := g.splitter.noted()
		g.skipped, g.splitter.made, g.splitter.open = nil, nil, map[string]metadataKey{}
		found, err := job.applications(g, spec)
		if g.splitter.noted() == before {
			return found, err
		}
	}
	return expansion{}, errTooManyKinds()
}

// applications runs a generator once, and fills in the template with each parameter set. A failure for a stand-in is an
// error in the set only if it would happen for every real cluster too.
func (job generation) applications(g *generator, spec map[string]any) (found expansion, _ error) {
	sets, err := g.generate(spec, nil)
	if err != nil {
		return found, err
	}
	var leftOut error
	fields := job.template(spec)
	for _, set := range sets {
		body, err := job.application(g.templater, fields, set)
		on := g.splitter.standInOf(set)
		switch {
		case on == nil && err == nil:
			found.apps = append(found.apps, generatedApp{Body: body})
		case on == nil:
			return found, err
		case err == nil:
			found.add(g, body, on)
		case on.unknown(g.splitter.read) != nil:
			found.unseen = cmp.Or(found.unseen, errFailsForStandIn(err))
		case tool.Failure(err).IsError() && !errors.As(err, &template.ExecError{}):
			return found, err
		case on.isNamed() || g.splitter.noted() == 0:
			found.unseen = cmp.Or(found.unseen, errFailsForStandIn(err))
		default: // the template needs what only a list gives, so there are no clusters besides those in it
			leftOut = errFailsForStandIn(err)
		}
	}
	if found.apps == nil && g.splitter.made != nil {
		found.unseen = cmp.Or(found.unseen, leftOut, tool.Unavailable("Correct the path, or describe each cluster with "+
			"clusters.NAME.labels in .dibs.yaml", "Git has no files for any cluster that its generator may select"))
	}
	return found, nil
}

// errFailsForStandIn softens an error, since a real cluster may have what the stand-in lacks.
func errFailsForStandIn(err error) error {
	note := tool.Failure(err)
	if !note.IsError() {
		return err
	}
	return tool.Unavailable(clustersRemedy, "it fails for clusters that Git does not describe: %s", note.Reason)
}

// add takes an Application of a stand-in, if Git says where it goes and has its files.
func (e *expansion) add(g *generator, body map[string]any, on *standIn) {
	spec := manifest.Map(body, "spec")
	app := generatedApp{Body: body, standIn: on.name + on.madeUp + placement.Describe(on.requirements)}
	app.Cluster, app.Selection = on.place(destination(manifest.Map(spec, "destination")))
	err := g.checkPaths(spec, on)
	if keys := g.splitter.openIn(app.Cluster.Declared); err == nil && keys != nil {
		err = errNeeds("its destination", keys[0])
	}
	if err != nil {
		if !errors.Is(err, errNoFolder) {
			e.unseen = cmp.Or(e.unseen, err)
		}
		return
	}
	lacking := seq.Map(on.unknown(g.splitter.read), metadataKey.String)
	if lacking != nil {
		body[lacksField] = inWords(lacking)
	}
	e.apps, e.lacking = append(e.apps, app), append(e.lacking, lacking...)
}

func (e *expansion) errLacking() error {
	if e.lacking == nil {
		return nil
	}
	return tool.Unavailable(clustersRemedy, "its template reads %s, which Git does not give for its clusters", inWords(e.lacking))
}

// markAlternatives marks each Application whose name an earlier one has for another stand-in.
func markAlternatives(apps []generatedApp) {
	first := map[string]string{}
	for i, app := range apps {
		if app.standIn != "" {
			first[app.name()] = cmp.Or(first[app.name()], app.standIn)
			apps[i].Alternative = first[app.name()] != app.standIn
		}
	}
}
