package mirrors

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// filled returns a pool with four mirrors of 100 bytes. The lower the id, the longer ago it was used.
func filled(t *testing.T) *Pool {
	p := NewPool(t.TempDir())
	for repo := int64(1); repo <= 4; repo++ {
		used := time.Unix(repo, 0)
		err := errors.Join(
			os.Mkdir(p.path(repo), 0o700), os.WriteFile(filepath.Join(p.path(repo), "pack"), make([]byte, 100), 0o600), os.Chtimes(p.path(repo), used, used))
		if err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func wantLeft(t *testing.T, p *Pool, wanted func(int64) bool, limit int64, want string) {
	t.Helper()
	pruned := p.Prune(wanted, limit)
	entries, err := os.ReadDir(p.dir)
	var left []string
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	if err := errors.Join(pruned, err); err != nil || fmt.Sprint(left) != want {
		t.Errorf("%v are left, want %s: %v", left, want, err)
	}
}

func every(int64) bool { return true }

func TestPruneDropsTheUnwantedAndThenTheLeastRecentlyUsed(t *testing.T) {
	p := filled(t)
	wantLeft(t, p, every, 400, "[1 2 3 4]")
	session := p.Session()
	session.Mirror(1)
	session.Close()
	wantLeft(t, p, func(repo int64) bool { return repo != 4 }, 200, "[1 3]")
}

func TestMirrorInUseIsKept(t *testing.T) {
	p := filled(t)
	first, second := p.Session(), p.Session()
	first.Mirror(2)
	second.Mirror(2)
	first.Close()
	wantLeft(t, p, every, 0, "[2]")
	second.Close()
	wantLeft(t, p, every, 0, "[]")
}
