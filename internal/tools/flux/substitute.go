package flux

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
)

// variables are what a Kustomization's postBuild puts into its objects.
type variables struct {
	Values map[string]string `json:"values"`
	// Open is set when a source of variables is not in Git, so that any other name may have a value.
	Open bool `json:"open,omitempty"`
}

// set stores a value, without line breaks as Flux does.
func (v *variables) set(name, value string) {
	if strings.HasPrefix(value, "ENC[") {
		value = "${" + name + "}" // the ciphertext changes whenever the file is saved
	}
	v.Values[name] = strings.ReplaceAll(value, "\n", "")
}

func (v *variables) substitute(out *tool.Output, l limits.Limits) {
	for i, doc := range out.Docs {
		if optsOut(doc.Body) || !manifest.AnyText(doc.Body, hasExpression) {
			continue
		}
		body, err := v.object(doc.Body, l)
		if err != nil {
			out.Notes = append(out.Notes, tool.Failure(fmt.Errorf("substitution in %s fails: %w", manifest.ID(doc.Body), err), doc.At))
			continue
		}
		for j, note := range out.Notes {
			if note.Object == manifest.ID(doc.Body) && !tool.Unknown(manifest.ID(body).String()) {
				out.Notes[j].Object = manifest.ID(body)
			}
		}
		out.Docs[i].Body = body
	}
}

// optsOut reports whether an object refuses substitution. Unlike Flux's other marks, this one must be in lower case.
func optsOut(body map[string]any) bool {
	const key = kustomizeGroup + "/substitute"
	return manifest.String(body, "metadata", "labels", key) == "disabled" ||
		manifest.String(body, "metadata", "annotations", key) == "disabled"
}

func hasExpression(text string) bool { return strings.Contains(text, "${") }

// object substitutes in the object's YAML text, as Flux does, so that a variable can yield a number or a list.
func (v *variables) object(body map[string]any, l limits.Limits) (map[string]any, error) {
	text, err := yaml.Marshal(body)
	if err != nil {
		return nil, err
	}
	if _, err := envsubst.Parse(string(text)); err != nil {
		return nil, fmt.Errorf("%w; write $${ for a literal ${, or annotate the object with %s/substitute: disabled",
			err, kustomizeGroup)
	}
	filled := v.text(string(text))
	parsed := manifest.Parse([]byte(filled), func(int) model.Location { return model.Location{} }, l)
	switch {
	case parsed.Err == nil && len(parsed.Docs) == 1:
		return parsed.Docs[0].Body, nil
	case v.Open && hasExpression(filled):
		return nil, tool.Unavailable(varsRemedy, "without the values that are not in Git, it is not a valid YAML object")
	}
	return nil, errors.New("with the values put in, it is not a valid YAML object") // the parser's message may quote a value
}

// text evaluates each expression on its own. One whose value is not known stays as it is written.
func (v *variables) text(text string) string {
	var result strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		result.WriteString(before)
		switch {
		case !found:
			return result.String()
		case strings.HasPrefix(after, "{"):
			expression := text[len(before):]
			expression = expression[:expressionEnd(expression)]
			result.WriteString(v.evaluate(expression))
			text = text[len(before)+len(expression):]
		default:
			result.WriteByte('$')
			text = strings.TrimPrefix(after, "$")
		}
	}
}

// expressionEnd returns the length of the expression that text starts with.
func expressionEnd(text string) int {
	depth := 0
	for i := range len(text) {
		if strings.HasPrefix(text[i:], "${") {
			depth++
		} else if text[i] == '}' {
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func (v *variables) evaluate(expression string) (result string) {
	defer func() {
		if recover() != nil { // envsubst slices out of range on some substring bounds
			result = expression
		}
	}()
	unknown := false
	value, err := envsubst.Eval(expression, func(name string) (string, bool) {
		value, set := v.Values[name]
		unknown = unknown || tool.Unknown(value) || !set && v.Open
		return value, set
	})
	if err != nil || unknown {
		return expression
	}
	return value
}
