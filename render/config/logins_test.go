package config

import (
	"slices"
	"strings"
	"testing"
)

func TestNoLoginIsKept(t *testing.T) {
	const file = `# was https://bot:hunter2@old.test
clusters:
  a: {aliases: ['https://bot:a''hunter2@k.test:6443', "system:admin@a"]}
`
	stored := WithoutLogins([]byte(file))
	if strings.Contains(string(stored), "hunter2") {
		t.Errorf("the stored file is %s", stored)
	}
	for _, content := range [][]byte{[]byte(file), stored} {
		config, err := Parse(content)
		if err != nil {
			t.Fatal(err)
		}
		if got := config.Clusters["a"].Aliases; !slices.Equal(got, []string{"https://k.test:6443", "system:admin@a"}) {
			t.Errorf("the aliases are %q", got)
		}
	}
	const harmless = "\n\nclusters:   {a: {aliases: [https://k.test]}}\n"
	if got := string(WithoutLogins([]byte(harmless))); got != harmless {
		t.Errorf("a file without a login became %q", got)
	}
}
