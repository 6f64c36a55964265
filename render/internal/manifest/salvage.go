package manifest

import (
	"regexp"

	"go.yaml.in/yaml/v3"
)

var namespaceKey = regexp.MustCompile(`(?m)(^|[{,])\s*namespace\b`)

// salvage keeps the id of an object whose document is broken in another place.
func (p *parser) salvage(fields []Field) {
	head := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	strayNamespace := false
	for i, f := range fields {
		if f.Name != "apiVersion" && f.Name != "kind" && f.Name != "metadata" {
			// A line that has lost its indentation ends the metadata early.
			afterMetadata := i > 0 && fields[i-1].Name == "metadata" && f.Name != "spec" && f.Name != "data"
			strayNamespace = strayNamespace || afterMetadata && namespaceKey.Match(f.Text)
			continue
		}
		value, lost := f.Readable()
		// A merge conflict can leave two names.
		ambiguous := f.Value == nil && (HasTwice(value, "name") || HasTwice(value, "namespace"))
		if value == nil || ambiguous || Line(head, f.Name) > 0 {
			return
		}
		strayNamespace = strayNamespace || namespaceKey.Match(lost)
		head.Line = fields[0].Line
		head.Content = append(head.Content, f.With(value).Content...)
	}
	body, err := p.value(head, 0)
	if err != nil || !isNamedObject(body) || strayNamespace && Get(body, "metadata", "namespace") == nil {
		return
	}
	p.Remains = append(p.Remains, Doc{Body: Map(body), At: p.at(nameLine(head)), Source: head, Incomplete: true})
}
