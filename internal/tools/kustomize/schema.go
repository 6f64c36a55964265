package kustomize

import (
	_ "embed"
	"encoding/json"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// Of the Kubernetes schema, a strategic merge needs only which lists merge, and by which keys. kyaml takes longer to
// load the whole schema than a build takes. TestTables derives this file from that schema, and fails if it is stale.
// Run it with -update after an upgrade. Kubernetes is under the Apache License 2.0.
//
//go:embed mergekeys.json
var mergeKeysTable []byte

// kyaml keeps one schema for the whole process.
var (
	schemaLock      sync.Mutex
	schemaInstalled sync.Once
)

// holdSchema gives the build the built-in schema, until it calls the function returned.
func (b *build) holdSchema() (release func()) {
	schemaLock.Lock()
	schemaInstalled.Do(installSchema)
	return func() {
		defer schemaLock.Unlock()
		if b.customSchema {
			installSchema()
		}
	}
}

func installSchema() {
	openapi.ResetOpenAPI()
	openapi.SuppressBuiltInSchemaUse()
	if err := openapi.AddSchema(mergeKeysTable); err != nil {
		panic(err)
	}
}

// useSchema follows a kustomization's "openapi". The first one in a build counts, and the root's replaces the built-in.
func (b *build) useSchema(f *folder) error {
	if len(f.spec.OpenAPI) == 0 {
		return nil
	}
	at := f.at("openapi")
	var text []byte
	if entry, custom := f.spec.OpenAPI["path"]; custom {
		file, err := f.open(entry, at)
		if err != nil {
			b.record(err, at, false)
			return nil
		}
		text = file.text
	}
	if b.customSchema {
		return nil
	}
	b.customSchema = true
	if f.parent == nil && text != nil {
		openapi.ResetOpenAPI()
	}
	if err := openapi.SetSchema(f.spec.OpenAPI, text, true); err != nil {
		return tool.ErrorAt(at, "%w", err)
	}
	if guarded(func() error { openapi.Schema(); return nil }) != nil {
		return tool.ErrorAt(at, "the file under openapi is not an OpenAPI v2 schema")
	}
	return nil
}

// mergeFacts is what the built-in schema says of fields by their name alone, whatever object they are in.
type mergeFacts struct {
	// itemKeys holds the lists that may merge, each with the one key of its items, or "" if there is not just one.
	itemKeys map[string]string
	// readByMerge holds the fields that a merge reads to find a schema or an item, or that kustomize sets after it.
	readByMerge map[string]bool
}

var builtInMerges = sync.OnceValue(func() mergeFacts {
	var table struct {
		Definitions map[string]struct {
			Properties map[string]struct {
				Strategy string   `json:"x-kubernetes-patch-strategy"`
				Keys     []string `json:"x-kubernetes-list-map-keys"`
			}
		}
	}
	if err := json.Unmarshal(mergeKeysTable, &table); err != nil {
		panic(err)
	}
	facts := mergeFacts{map[string]string{}, seq.Set([]string{"apiVersion", "kind", "metadata", "name", "namespace"})}
	for _, definition := range table.Definitions {
		for name, property := range definition.Properties {
			if property.Strategy != "" {
				facts.addList(name, property.Keys)
			}
		}
	}
	return facts
})

func (f mergeFacts) addList(name string, keys []string) {
	for _, key := range keys {
		f.readByMerge[key] = true
	}
	if known, isKnown := f.itemKeys[name]; len(keys) == 1 && (!isKnown || known == keys[0]) {
		f.itemKeys[name] = keys[0]
	} else {
		f.itemKeys[name] = ""
	}
}
