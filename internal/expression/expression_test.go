package expression

import (
	"slices"
	"strings"
	"testing"
)

func sample() map[string]any {
	rule := func(host any, public any) any { return map[string]any{"host": host, "public": public} }
	return map[string]any{"spec": map[string]any{
		"name": "Plumtree", "empty": "", "unset": nil, "port": int64(80), "none": []any{}, "long": strings.Repeat("x", maxValueBytes+1),
		"rules":  []any{rule("b", true), rule(nil, true), rule("a", nil), rule("b", false)},
		"groups": []any{map[string]any{"hosts": []any{"c", nil}}, map[string]any{}},
		"many":   slices.Repeat([]any{"x"}, maxValues+1),
	}}
}

func run(t *testing.T, source string) ([]string, error) {
	t.Helper()
	program, err := Compile(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return program.Values(sample())
}

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		"object.spec.name":                                     "Plumtree",
		"object.spec.name.lowerAscii()":                        "plumtree",
		"string(object.spec.port)":                             "80",
		"object.spec.?name":                                    "Plumtree",
		"object.spec.?other.orValue('default')":                "default",
		"object.spec.?other":                                   "",
		"object.status.name":                                   "",
		"object.spec.empty":                                    "",
		"object.spec.unset.lowerAscii()":                       "",
		"object.spec.none[0]":                                  "",
		"[]":                                                   "",
		"object.spec.name + '/' + object.spec.other":           "",
		"[object.spec.name, object.spec.other].join('/')":      "",
		"[object.spec.other, ?object.spec.?name] + ['z']":      "Plumtree z",
		"true ? [object.spec.other, 'z'] : []":                 "z",
		"object.spec.rules.map(r, r.host)":                     "a b",
		"object.spec.rules.map(r, r.?host)":                    "a b",
		"object.spec.rules.filter(r, r.public).map(r, r.host)": "b",
		"object.spec.groups.map(g, g.hosts)":                   "c",
	} {
		got, err := run(t, source)
		if err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s gives %q and %v, want %q", source, got, err, want)
		}
	}
}

func TestAFailureQuotesNoValue(t *testing.T) {
	for source, want := range map[string]string{
		"object.spec.port":                                     "the type int",
		"object.spec":                                          "the type map",
		"string(timestamp(object.spec.name))":                  "fails",
		"[string(int(object.spec.name)), 'a']":                 "fails",
		"object.spec.long":                                     "longer than",
		"object.spec.many":                                     "more than",
		`object.spec.name + '\n'`:                              "control character",
		"object.spec.many.map(a, object.spec.many.map(b, ''))": "cost",
	} {
		got, err := run(t, source)
		if got != nil || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Plumtree") {
			t.Errorf("%s gives %q and %v, want an error with %q", source, got, err, want)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	for source, want := range map[string]string{
		"object.spec.(":                       "Syntax error",
		"spec.name":                           "undeclared reference to 'spec'",
		"object.spec.name == 'a'":             "the type bool",
		"[1, 2]":                              "the type list(int)",
		"object":                              "the type map",
		"object.kind.matches('(') ? 'a' : ''": "matches",
		strings.Repeat("'a' + ", 200) + "'a'": "longer than",
		strings.Repeat("[", 100) + strings.Repeat("]", 100): "recursion",
		"['a']" + strings.Repeat(".map(x, [[x]])", 10):      "more than 24 lists",
		"['a'].map(x, {x: x})":                              "not a constant",
	} {
		_, err := Compile(source)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s gives %v, want one line with %q", source, err, want)
		}
	}
}

func FuzzExpressions(f *testing.F) {
	f.Add("object.spec.rules.filter(r, r.public).map(r, [r.host, ?r.?other])")
	f.Add("{'a': object.spec.name}['a'].split('') + ['%s'.format([1])]")
	f.Add("['a']" + strings.Repeat(".map(x,[[[[[[[[x]]]]]]]])", 2) + ".filter(x, x == x)")
	f.Fuzz(func(t *testing.T, source string) {
		program, err := Compile(source)
		if err != nil {
			return
		}
		values, err := program.Values(sample())
		if err != nil && values != nil || len(values) > maxValues || slices.Contains(values, "") {
			t.Errorf("got %q and %v", values, err)
		}
	})
}
