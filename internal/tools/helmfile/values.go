package helmfile

import (
	"path"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

// releaseValues is the inputs of a release, as Helm takes them.
type releaseValues struct {
	layers []helm.Values
	// templates holds the output of each file that is a template.
	templates map[string]rendered
	// gaps tells of the parts of layers that are not known.
	gaps []model.Note
}

func (j renderJob) readValues(e *engine) releaseValues { return j.readInputs(e, j.Values) }

func (j renderJob) readInputs(e *engine, inputs []input) releaseValues {
	e.lacksValues = j.MayLackValues
	values := releaseValues{templates: map[string]rendered{}}
	for _, in := range inputs {
		layer := in.Layer
		if in.File != "" {
			layer = values.readFile(e, in, j.Data)
		}
		if layer.Missing != nil && layer.Missing.Kind == model.RenderError && j.MayLackValues {
			layer.Missing = new(fault{at: layer.Missing.At[0], reason: layer.Missing.Reason, remedy: acceptRemedy}.note())
		}
		values.layers = append(values.layers, layer)
	}
	return values
}

func (v *releaseValues) readFile(e *engine, in input, data string) helm.Values {
	start := model.Location{Path: in.File, Line: 1}
	missing := func(f fault) helm.Values { return missingInput(f).Layer }
	content, err := readText(e.fs, in.File)
	switch {
	case err != nil:
		return missing(faultOf(start, err))
	case in.Key != "":
		return helm.Values{SetString: tool.SetLiteral(in.Key, content), At: start}
	case in.IsSecret:
		secrets, isReadable := e.secretValues(content)
		if !isReadable {
			return missing(unreadableSecrets(in.File))
		}
		return helm.Values{Map: secrets, At: start}
	}
	text := rendered{text: content, start: start}
	if in.isTemplate() {
		fields, _ := parseYAML(data).values()
		fields["StateValues"], e.faults = fields["Values"], nil
		text = e.render(source{text: content, dir: path.Dir(in.File), at: start}, fields)
		if len(e.faults) > 0 {
			return missing(e.faults[0])
		}
		v.templates[in.File] = text
	}
	content = e.withoutReferences(text.text)
	p := parseValues(content)
	fields, err := p.values()
	switch {
	case p.err != nil:
		return missing(fault{at: text.at(p.err.Line), reason: syntaxReason(p.err)})
	case err != nil:
		return missing(faultOf(start, err))
	case p.lost != "":
		v.gaps = append(v.gaps, unknownNote(text.at(p.lostLine), "the result of this line", p.lost))
	case !tool.Unknown(content) || parsesAsItIs(content):
		return helm.Values{Text: content, At: start}
	}
	return helm.Values{Text: asText(fields)}
}

func parsesAsItIs(text string) bool {
	_, err := manifest.Documents([]byte(text))
	return err == nil
}

// failures reports all that is wrong with the inputs. It is for when Helm is not run, and so cannot report it.
func (v releaseValues) failures() (notes []model.Note) {
	for _, layer := range v.layers {
		if layer.Missing != nil {
			notes = append(notes, *layer.Missing)
		}
	}
	return append(notes, v.gaps...)
}

func (v releaseValues) merged() map[string]any {
	return merged(seq.Map(v.layers, func(layer helm.Values) map[string]any {
		fields, _ := parseYAML(layer.Text).values()
		return fields
	})...)
}

// locate turns the lines of what a template gave into the lines of the template.
func (v releaseValues) locate(out *tool.Output) {
	asWritten := func(at model.Location) model.Location {
		if text, isTemplate := v.templates[at.Path]; isTemplate && at.Repo == "" {
			return text.at(at.Line)
		}
		return at
	}
	for i, doc := range out.Docs {
		out.Docs[i].At, out.Docs[i].Also = asWritten(doc.At), seq.Map(doc.Also, asWritten)
	}
}
