package server_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/dibs/dibs/app/internal/server/servertest"
	"github.com/dibs/dibs/app/internal/store"
)

func TestDamagedPageIsNoticedAndStopsTheNextStart(t *testing.T) {
	t.Parallel()
	r := servertest.New(t)
	shop := r.Public("shop", nil)
	r.Start()
	r.Want(servertest.Propose(shop, "one"), "success")

	db, _ := r.Server.Store.Pools()
	// This zeroes the first page of a table, as a failing disk might.
	_, err := db.Exec(`UPDATE sqlite_dbpage SET data = zeroblob(length(data))
		WHERE pgno = (SELECT rootpage FROM sqlite_master WHERE name = 'runs')`)
	if err != nil {
		t.Fatal(err)
	}
	servertest.Propose(shop, "two")
	r.Await("/readyz to fail", func() bool {
		status, _ := r.Get("/readyz")
		return status == http.StatusServiceUnavailable
	})
	if r.Metric("dibs_database_up") != 0 {
		t.Error("the metrics say that the database is up")
	}
	r.Server.Stop()
	_, err = r.Open()
	if _, damaged := errors.AsType[*store.DamageError](err); !damaged {
		t.Errorf("the next start gave %v", err)
	}
}

func TestDatabaseIsPrivateInAFolderThatIsNot(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	// A database that stays open keeps its side files, as that of a killed server does.
	for _, when := range []string{"new", "existing"} {
		db, err := store.Open(t.Context(), store.Options{Dir: dir})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		for _, suffix := range []string{"", "-wal", "-shm"} {
			path := filepath.Join(dir, store.FileName+suffix)
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("%s %s: %v, %v", when, filepath.Base(path), info, err)
			}
			if err := os.Chmod(path, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}
