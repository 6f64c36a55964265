package config

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestSalvageKeepsWhatPlacesClaims(t *testing.T) {
	const prod, web = `{"cluster":"prod"}`, `{"deploys":[{"path":"web","namespace":"shop","line":2}]}`
	for file, want := range map[string]string{
		"cluster: prod\ncolour: red":                  prod,
		"clustr: prod":                                prod,
		"cluster: prod\nignore: [x":                   prod,
		"cluster: prod\nallow: [{subject: a}]":        prod,
		"ignore: ['**']\n---\ncluster: prod":          prod,
		"cluster: [a]\nrules: {duplicate-object: no}": `{}`,
		"clusters: &a {x: *a}":                        `{}`,

		"deploys:\n- {path: web, namspace: shop}":                         web,
		"deploys:\n- {path: web, namespace: shop, colour: red}":           web,
		"deploys:\n- {path: web, namespace: shop}\n- {path: [":            web,
		"deploys:\n- {path: web, namespace: shop}\n- {path: ../a}":        web,
		"deploys:\n- {path: web, namespace: shop}\n- {namespace: nopath}": web,
		"clusters:\n  a: {path: [x, '[']}\n  b: {":                        `{"clusters":{"a":{"paths":["x"]}}}`,
	} {
		if _, err := Parse([]byte(file)); err == nil {
			t.Errorf("%q is no bad file", file)
		}
		got, _ := json.Marshal(Salvage([]byte(file)))
		if string(got) != want {
			t.Errorf("%q gives %s, want %s", file, got, want)
		}
	}
}

func FuzzSalvageAgreesWithParse(f *testing.F) {
	f.Add("cluster: prod\nclusters:\n  a: {paths: [x]}\ndeploys:\n- path: web\n")
	f.Add("deploys:\n- path: web\n   namespace: [\n")
	f.Fuzz(func(t *testing.T, file string) {
		salvaged := Salvage([]byte(file))
		parsed, err := Parse([]byte(file))
		if err == nil && (salvaged.Cluster != parsed.Cluster || !reflect.DeepEqual(salvaged.Deploys, parsed.Deploys)) {
			t.Errorf("%q is salvaged as %+v, but parsed as %+v", file, salvaged, parsed)
		}
	})
}
