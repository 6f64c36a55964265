package main

import (
	"log"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// definition is a part of the JSON Schema. It is read as YAML, which keeps the order of its properties.
type definition struct {
	Description string
	Required    []string
	Properties  yaml.Node
	Definitions map[string]definition
}

// keyTable lists the keys of one of the schema's definitions, or for "" those at the top of the file.
func keyTable(name string) string {
	var entry definition
	content, err := os.ReadFile(root + schema)
	if err == nil {
		err = yaml.Unmarshal(content, &entry)
	}
	if err != nil {
		log.Fatal(err)
	}
	if name != "" {
		entry = entry.Definitions[name]
	}
	text := head("Key", "Meaning")
	for pair := range slices.Chunk(entry.Properties.Content, 2) {
		var property definition
		if err := pair[1].Decode(&property); err != nil {
			log.Fatal(err)
		}
		key := "`" + pair[0].Value + "`"
		if slices.Contains(entry.Required, pair[0].Value) {
			key += " (required)"
		}
		text += row(key, strings.TrimSuffix(property.Description, "."))
	}
	return text
}
