package scrub

import (
	"fmt"
	"strings"
	"testing"
)

func TestLoginsLeaveURLs(t *testing.T) {
	for text, want := range map[string]string{
		"fetch https://bot:hush@git.example.com/a failed": "fetch https://git.example.com/a failed",
		"https://hush@example.com and oci://a:b@c/d":      "https://example.com and oci://c/d",
		"web/https:/bot:hu/sh@example.com does not exist": "web/https:/example.com does not exist",
		"https://example.com/a.yaml?x=1&token=hush fails": "https://example.com/a.yaml?<hidden> fails",
		"ssh://git@example.com/a?ref=v1":                  "",
		"oci://example.com:5000/a@sha256:00":              "",
		"flux:flux-system/shop@clusters/prod":             "",
	} {
		if want == "" {
			want = text
		}
		run := Run{Title: text, Problem: text, Result: fmt.Appendf(nil, `{"gaps":[{"reason":%q}]}`, text)}
		got := New().Scrub(run, nil)
		if got.Title != want || got.Problem != want || strings.Contains(string(got.Result), "hu") {
			t.Errorf("%s became %q and %s", text, got.Title, got.Result)
		}
	}
}

func TestVariablesComeBackWhereTheSourceShowsThem(t *testing.T) {
	for _, test := range []struct{ subject, file, want string }{
		{"ConfigMap/shop/pre-x-hush", "name: x-${A}\n", "ConfigMap/shop/pre-x-${A}"},
		{"ConfigMap/hush/web", "metadata: {name: web, namespace: '${A:=dev}'}\n", "ConfigMap/${A:=dev}/web"},
		{"helm:shop/hush-more", "releaseName: ${A}-${B}\n", "helm:shop/${A}-${B}"},
		{"route:www.hush.org/api", "hosts:\n- www.${A}\n", "route:www.${A}/api"},
		// These hold no value.
		{"ConfigMap/shop/settings", "name: settings\nenv: [{name: '${A}'}]\n", ""},
		{"ConfigMap/shop/pre-settings", "name: settings\npassword: ${A}\n", ""},
		{"ConfigMap/shop/pre-settings", "name: settings\n---\nname: ${A}\n", ""},
		{"ConfigMap/shop/x-${A}", "name: x-${A}\n", ""},
	} {
		const form = `{"changes":[{"line":1,"owner":"flux:a/b","path":"hush/a.yaml","subject":%q}]}`
		run := Run{Title: "1 new collision: " + test.subject, Result: fmt.Appendf(nil, form, test.subject)}
		if test.want == "" {
			test.want = test.subject
		}
		got := New().Scrub(run, func(_, _ string) []string { return []string{test.file} })
		if string(got.Result) != fmt.Sprintf(form, test.want) || got.Title != "1 new collision: "+test.want {
			t.Errorf("%s became %q and %s", test.subject, got.Title, got.Result)
		}
	}
}

func TestMissingFileIsHiddenOnlyUnderASecretGenerator(t *testing.T) {
	files := func(_, _ string) []string {
		return []string{"resources:\n- hush\nsecretGenerator:\n- name: a\n  files: [hush]\n"}
	}
	for line, kept := range map[int]bool{2: true, 4: false} {
		result := fmt.Appendf(nil, `{"findings":[{"claims":[{"reason":"hush does not exist","at":{"line":%d}}]}]}`, line)
		if got := New().Scrub(Run{Result: result}, files).Result; strings.Contains(string(got), "hush") != kept {
			t.Errorf("on line %d it became %s", line, got)
		}
	}
}
