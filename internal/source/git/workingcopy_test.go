package git

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dibs/dibs/internal/source/git/gittest"
)

func TestAWorkingCopyCountsOnlyIfItIsTheBlob(t *testing.T) {
	const blob = "kind: Service\n"
	r := gittest.New(t)
	r.Commit("a.yaml", blob)
	file := parseStaged(indexOf(r))[0]
	holding := func(content string) func(string) error {
		return func(name string) error { return os.WriteFile(name, []byte(content), 0o600) }
	}
	for name, test := range map[string]struct {
		create func(name string) error
		limit  int64
		found  bool
	}{
		"as committed":          {holding(blob), 100, true},
		"edited, of equal size": {holding("kind: Sunrise\n"), 100, false},
		"with other line ends":  {holding("kind: Service\r\n"), 100, false},
		"cut short":             {holding("kind:"), 100, false},
		"past the limit":        {holding(blob), 5, false},
		"deleted":               {func(string) error { return nil }, 100, false},
		"a named pipe":          {func(name string) error { return unix.Mkfifo(name, 0o600) }, 100, false},
	} {
		copies := workingCopies{root: t.TempDir()}
		copies.entries.Store(file.blob(), file)
		if err := test.create(filepath.Join(copies.root, "a.yaml")); err != nil {
			t.Fatal(err)
		}
		if content, found := copies.read(file.blob(), test.limit); found != test.found || found && string(content) != blob {
			t.Errorf("%s: read %q, found: %v", name, content, found)
		}
	}
}
