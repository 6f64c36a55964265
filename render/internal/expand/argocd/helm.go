package argocd

import (
	"cmp"
	"strings"

	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/expand"
	"github.com/dibs/dibs/render/internal/manifest"
)

func (s *source) helm() (engine.Output, error) {
	options := manifest.Map(s.fields, "helm")
	values, err := s.valueFiles(options)
	if err != nil {
		return engine.Output{}, err
	}
	if object := manifest.Map(options, "valuesObject"); object != nil {
		values = append(values, engine.Values{Map: object})
	} else if text := manifest.String(options, "values"); text != "" {
		values = append(values, engine.Values{Text: text})
	}
	parameters, err := s.parameters(options)
	if err != nil {
		return engine.Output{}, err
	}
	apiVersions := expand.Scalars(options, "apiVersions")
	const remedy = "Commit the values that the chart needs"
	out := expand.RenderChart(s.tree, s.engines, engine.Helm{
		Dir:         s.dir,
		Release:     cmp.Or(manifest.String(options, "releaseName"), s.app.Name),
		Namespace:   cmp.Or(manifest.String(options, "namespace"), s.app.Namespace),
		Values:      append(values, parameters...),
		Guessed:     s.app.GuessedValues,
		SkipCRDs:    expand.True(options, "skipCrds"),
		KubeVersion: expand.Scalar(options, "kubeVersion"),
		APIVersions: apiVersions,
		ServedAPIs:  len(apiVersions) == 0, // Argo CD runs helm template, so Helm's own list stays either way
	}, remedy)
	if expand.AnyText(expand.Pick(options, "releaseName", "namespace", "kubeVersion", "apiVersions"), unresolved) {
		expand.Excuse(&out, "some options are not in Git, and without them the chart fails", remedy)
	}
	return out, nil
}

// parameters returns the single values in the order in which Helm applies --set, --set-string and --set-file.
func (s *source) parameters(options map[string]any) ([]engine.Values, error) {
	var typed, texts []engine.Values
	for _, parameter := range expand.Maps(options, "parameters") {
		argument := manifest.String(parameter, "name") + "=" + escapeCommas(s.env(expand.Scalar(parameter, "value")))
		if expand.True(parameter, "forceString") {
			texts = append(texts, engine.Values{SetString: argument})
		} else {
			typed = append(typed, engine.Values{Set: argument})
		}
	}
	for _, parameter := range expand.Maps(options, "fileParameters") {
		file, err := s.locate(manifest.String(parameter, "path"))
		if err != nil {
			return nil, err
		}
		content, err := file.tree.ReadFile(file.name)
		if err != nil {
			return nil, err
		}
		texts = append(texts, engine.Values{SetString: expand.SetLiteral(manifest.String(parameter, "name"), string(content))})
	}
	return append(typed, texts...), nil
}

// escapeCommas keeps Helm from splitting a value, unless it is a list in braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
}
