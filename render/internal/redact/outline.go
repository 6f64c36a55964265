package redact

import (
	"slices"
	"strings"
)

// maxDepth keeps the work for each line bounded. Deeper keys count as part of the deepest one kept.
const maxDepth = 64

// field is one line. Without a key, value is all that follows the margin.
type field struct {
	column int
	// prefix is the line up to the value.
	prefix, key, value string
	// payload is set if the line opens a place where a secret may sit.
	payload bool
}

// outline holds the keys that enclose the current line, going by indentation.
type outline []field

// add reads the next line, and returns it with the keys that enclose it.
func (o *outline) add(line string) (parents []field, f field) {
	indent := margin.FindString(line)
	f = field{column: len(indent), prefix: indent, value: line[len(indent):]}
	match := keyed.FindStringSubmatch(line)
	if match == nil {
		match = tightKeyed.FindStringSubmatch(line)
	}
	if match == nil {
		// Comments and template actions stand at any column, so a line without a key closes nothing.
		return *o, f
	}
	f.key, f.value = strings.Trim(match[2], `"'`), match[4]
	f.prefix = line[:len(line)-len(f.value)]
	f.payload = f.key != "metadata" && f.key != "secretGenerator" && payload.MatchString(f.key) ||
		strings.ContainsAny(f.value, "{[") && inlinePayload.MatchString(f.value)
	for len(*o) > 0 && (*o)[len(*o)-1].column >= f.column {
		*o = (*o)[:len(*o)-1]
	}
	parents = *o
	if len(parents) < maxDepth {
		*o = append(parents, f)
	} else {
		parents[maxDepth-1].payload = true
	}
	return parents, f
}

func (f field) isPayload() bool { return f.payload }

// bare returns the value without a comment after it.
func (f field) bare() string {
	return strings.TrimSpace(comment.ReplaceAllString(" "+f.value, ""))
}

// isText reports whether the lines under f continue its value, so that what looks like a key there is none.
func (f field) isText() bool {
	value := f.bare()
	return value != "" && !strings.HasSuffix(value, "{") && !strings.HasSuffix(value, "[")
}

// isIdentity reports whether the line only says which object this is.
func (f field) isIdentity(parents []field, open bool) bool {
	if f.key == "" || !identityValue.MatchString(f.bare()) || strings.Contains(f.value, "://") {
		return false
	}
	if slices.ContainsFunc(parents, func(p field) bool { return strings.HasSuffix(strings.ToLower(p.key), "data") && p.key != "metadata" }) {
		return false
	}
	parent := ""
	if len(parents) > 0 {
		parent = parents[len(parents)-1].key
	}
	inPayload := slices.ContainsFunc(parents, field.isPayload)
	switch f.key {
	case "apiVersion", "kind", "metadata":
		return true
	case "name", "namespace", "generateName":
		return parent == "metadata" || parent == "secretGenerator" || parent == "target" || open && (!inPayload || reference.MatchString(parent))
	case "secretName", "nameOverride", "fullnameOverride", "namespaceOverride", "releaseName", "targetNamespace", "namePrefix", "nameSuffix":
		return true
	}
	return false
}
