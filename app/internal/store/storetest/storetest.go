// Package storetest gives each test a database of its own.
package storetest

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/dibs/dibs/app/internal/store"
)

// Variable holds the URL of a PostgreSQL database in which tests may make schemas.
const Variable = "DIBS_TEST_DATABASE_URL"

// PostgresURL returns the URL of a new, empty schema, or skips the test.
func PostgresURL(tb testing.TB) string {
	tb.Helper()
	if os.Getenv(Variable) == "" {
		tb.Skipf("needs PostgreSQL: set %s", Variable)
	}
	address, err := url.Parse(os.Getenv(Variable))
	if err != nil {
		tb.Fatalf("%s is no URL", Variable)
	}
	db, err := sql.Open("pgx", address.String())
	if err != nil {
		tb.Fatal(err)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	if _, err := db.Exec(`CREATE SCHEMA ` + schema); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if _, err := db.Exec(`DROP SCHEMA ` + schema + ` CASCADE`); err != nil {
			tb.Error(err)
		}
		_ = db.Close()
	})
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

// Each runs a test on a new SQLite database, and on a new PostgreSQL one.
func Each(t *testing.T, test func(t *testing.T, options store.Options)) {
	t.Run("sqlite", func(t *testing.T) { test(t, store.Options{Dir: t.TempDir()}) })
	t.Run("postgres", func(t *testing.T) { test(t, store.Options{URL: PostgresURL(t)}) })
}

// Open opens a database until the test ends.
func Open(tb testing.TB, options store.Options) *store.Store {
	tb.Helper()
	s, err := store.Open(tb.Context(), options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = s.Close() })
	return s
}

// Downgrade gives a database an earlier schema, so that the next Open upgrades it.
func Downgrade(tb testing.TB, options store.Options, version int64) *store.Store {
	tb.Helper()
	s := Open(tb, options)
	migrator, err := s.Migrator()
	if err == nil {
		_, err = migrator.DownTo(tb.Context(), version)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return s
}
