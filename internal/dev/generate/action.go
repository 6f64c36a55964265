package main

import (
	"log"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

// actionTables lists the inputs and outputs of action.yml, in the order of that file.
func actionTables() string {
	var action struct{ Inputs, Outputs yaml.Node }
	content, err := os.ReadFile(root + "action.yml")
	if err == nil {
		err = yaml.Unmarshal(content, &action)
	}
	if err != nil {
		log.Fatal(err)
	}
	return head("Input", "Meaning") + actionRows(action.Inputs) + "\n" + head("Output", "Meaning") + actionRows(action.Outputs)
}

func actionRows(entries yaml.Node) (text string) {
	for i := 0; i+1 < len(entries.Content); i += 2 {
		var entry struct{ Description, Default string }
		if err := entries.Content[i+1].Decode(&entry); err != nil {
			log.Fatal(err)
		}
		if entry.Default != "" {
			entry.Description += " Default: `" + entry.Default + "`"
		}
		text += row("`"+entries.Content[i].Value+"`", strings.TrimSuffix(entry.Description, "."))
	}
	return text
}
