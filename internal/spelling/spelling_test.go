package spelling

import (
	"strings"
	"testing"
)

func TestMeant(t *testing.T) {
	known := []string{"base", "prod", "prof", "cm.yaml"}
	for word, want := range map[string]string{
		"bsae": "base", "bas": "base", "bases": "base", "Base": "base", "cm.yml": "cm.yaml",
		"pro": "", "other": "", "": "", strings.Repeat("x", 1<<20): "",
	} {
		if got := Meant(word, known); got != want {
			t.Errorf("%.20q is taken for %q, want %q", word, got, want)
		}
	}
}
