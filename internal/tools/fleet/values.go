package fleet

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

// labelReference starts a value that Fleet replaces with one of the cluster's labels.
const labelReference = "global.fleet.clusterLabels."

// values returns the chart's layers. In the bundle and in each customisation, the files win over the inline values.
func (r *rendering) values() (layers []helm.Values) {
	for _, layer := range r.settings.layers(r.job.Chosen) {
		at := func(key string) model.Location {
			return r.settings.at(slices.Concat(layer.keys, []string{"helm", key})...)
		}
		if layer.Helm.Values != nil {
			layers = append(layers, r.filled(layer.Helm.Values, at("values")))
		}
		if layer.keys == nil && layer.Helm.Chart+layer.Helm.Repo == "" {
			continue // Fleet reads the bundle's own files only beside a chart's name.
		}
		for _, name := range layer.Helm.ValuesFiles {
			layers = append(layers, r.valuesFile(name, at("valuesFiles")))
		}
	}
	if len(r.options.Helm.TemplateValues) > 0 && !r.options.Helm.DisablePreProcess {
		layers = append(layers, r.templateValues())
	}
	if len(r.options.Helm.ValuesFrom) > 0 {
		gap := tool.Unavailable(valuesRemedy, "the values of valuesFrom are on the cluster, and not in Git")
		layers = append(layers, missingValues(gap, r.at("helm", "valuesFrom")))
	}
	return layers
}

func missingValues(why error, at model.Location) helm.Values {
	return helm.Values{Missing: new(tool.Failure(why, manifest.Places(at)...))}
}

func (r *rendering) valuesFile(name string, askedAt model.Location) helm.Values {
	file := tool.Inside(r.files.path(name))
	content, err := tool.ReadText(r.files.tree, file)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the values file %s does not exist", file)
	}
	if err != nil {
		return missingValues(err, askedAt)
	}
	var values map[string]any
	at := r.files.tree.At(file, 1)
	mayNeedCluster := bytes.Contains(content, []byte("${")) || bytes.Contains(content, []byte(labelReference))
	if !mayNeedCluster || yaml.Unmarshal(content, &values) != nil {
		return helm.Values{Text: string(content), At: at} // It keeps its lines, also for a syntax error.
	}
	return r.filled(values, at)
}

// filled returns values in which each text that depends on the cluster is marked as unknown.
func (r *rendering) filled(values map[string]any, at model.Location) helm.Values {
	var faults []string
	rewritten := manifest.Rewrite(values, func(leaf any) any {
		text, isText := leaf.(string)
		switch {
		case strings.HasPrefix(text, labelReference):
			return unknown(text)
		case !isText || r.options.Helm.DisablePreProcess:
			return leaf
		}
		expanded, err := expand(text)
		if err != nil {
			faults = append(faults, err.Error())
		}
		return expanded
	})
	if faults != nil {
		return missingValues(errors.New(slices.Min(faults)), at)
	}
	return helm.Values{Map: manifest.Map(rewritten), At: at}
}

// templateValues returns the values that are written as templates for YAML.
func (r *rendering) templateValues() helm.Values {
	values, at := map[string]any{}, r.at("helm", "templateValues")
	for key, text := range r.options.Helm.TemplateValues {
		expanded, err := expand(string(text))
		if err != nil {
			return missingValues(err, at)
		}
		var value any
		if yaml.Unmarshal([]byte(expanded), &value) != nil {
			value = unknown(expanded)
		}
		values[key] = value
	}
	return helm.Values{Map: values, At: at}
}

// unknown returns a variable that is the same for the same expression.
func unknown(expression string) string {
	return fmt.Sprintf("${CLUSTER_%X}", crc32.ChecksumIEEE([]byte(expression)))
}

// expand reads a template between ${ and }, and runs none of it. Each action but a quoted text becomes a variable,
// and so does all of a template with a condition or a loop.
func expand(text string) (string, error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	tree := parse.New("values")
	tree.Mode = parse.SkipFuncCheck
	_, err := tree.Parse(text, "${", "}", map[string]*parse.Tree{})
	if err != nil || tree.Root == nil {
		return unknown(text), nil //nolint:nilerr // Fleet takes all values as one template, so another may complete this one.
	}
	var expanded strings.Builder
	for _, node := range tree.Root.Nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			expanded.Write(node.Text)
		case *parse.ActionNode:
			value, err := valueOf(node.Pipe)
			if err != nil {
				return unknown(text), err
			}
			expanded.WriteString(value)
		default:
			return unknown(text), nil
		}
	}
	return expanded.String(), nil
}

func valueOf(action *parse.PipeNode) (string, error) {
	if len(action.Decl) > 0 {
		return "", nil
	}
	if len(action.Cmds) == 1 && len(action.Cmds[0].Args) == 1 {
		switch word := action.Cmds[0].Args[0].(type) {
		case *parse.StringNode:
			return word.Text, nil
		case *parse.IdentifierNode:
			if sprig.TxtFuncMap()[word.Ident] == nil { // The word may be part of a secret, so it is not quoted.
				return "", errors.New("a value has the form ${NAME}, which Fleet reads as a call to an unknown function; " +
					"write ${`${NAME}`}, or set helm.disablePreProcess")
			}
		}
	}
	return unknown(action.String()), nil
}
