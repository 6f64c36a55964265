// Package store keeps the server's state in SQLite or PostgreSQL, with one set of statements for both.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// FileName is the SQLite database's name in the data folder.
const FileName = "dibs.db"

const (
	postgresConnections = 16
	sqliteReaders       = 8
	connectTimeout      = 5 * time.Second
	deadlockRetries     = 5
)

// ErrNotFound is the error for a row that is not there.
var ErrNotFound = errors.New("not found")

// Options says where the database is.
type Options struct {
	// URL names a PostgreSQL database. If it is empty, the database is a SQLite file in Dir.
	URL, Dir string
	// ReadFile, if set, lets an upgrade tell which names in old runs came from variables.
	ReadFile ReadFile
}

// Store is an open database. Each of its queries stands alone; InTx groups them.
type Store struct {
	Queries
	// SQLite has one writer at a time, and readers that do not wait for it. On PostgreSQL the two are one pool.
	writer, reader *sql.DB
	listener       *pgxpool.Pool
	damage         atomic.Pointer[DamageError]
}

// Open connects and brings the schema up to date. A damaged database, or one from a newer dibs, is refused untouched.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{}
	var err error
	if options.URL != "" {
		err = s.openPostgres(ctx, options.URL)
	} else {
		err = s.openSQLite(filepath.Join(options.Dir, FileName))
	}
	if err != nil {
		return nil, err
	}
	s.Queries = s.queries(s.writer, s.reader)
	err = s.checkPages(ctx)
	if err == nil {
		err = s.Exclusively(ctx, func(ctx context.Context) error {
			if err := s.migrate(ctx); err != nil {
				return err
			}
			return s.purge(ctx, options.ReadFile)
		})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), s.Close())
	}
	return s, nil
}

func (s *Store) queries(write, read executor) Queries {
	return Queries{write: connection{write, s.note}, read: connection{read, s.note}}
}

func (s *Store) openPostgres(ctx context.Context, address string) error {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		// The parser's own message may quote the password.
		return errors.New("the database URL is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.MaxConns = 1
	if s.listener, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	s.writer = stdlib.OpenDB(*config.ConnConfig)
	s.writer.SetMaxOpenConns(postgresConnections)
	s.writer.SetMaxIdleConns(postgresConnections)
	s.reader = s.writer
	return nil
}

func (s *Store) openSQLite(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if err := makePrivate(path); err != nil {
		return fmt.Errorf("restrict the database file's permissions: %w", err)
	}
	name := "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?_pragma=busy_timeout(5000)"
	writing := "&_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)"
	if s.writer, err = sql.Open("sqlite", name+writing); err != nil {
		return err
	}
	if s.reader, err = sql.Open("sqlite", name+"&_pragma=query_only(1)"); err != nil {
		return errors.Join(err, s.writer.Close())
	}
	s.writer.SetMaxOpenConns(1)
	s.reader.SetMaxOpenConns(sqliteReaders)
	s.reader.SetMaxIdleConns(sqliteReaders)
	return nil
}

// makePrivate gives a SQLite database mode 0600, whatever the folder's is. SQLite copies that to the files that it adds.
func makePrivate(path string) error {
	// Closing a file that exists would drop the locks that this process has on it.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		info, err := os.Stat(path + suffix)
		if err != nil {
			continue
		}
		// On a volume that is shared through a group, the file may be another user's.
		if err := os.Chmod(path+suffix, 0o600); err != nil && info.Mode()&0o007 != 0 {
			return err
		}
	}
	return nil
}

// Close closes every connection.
func (s *Store) Close() error {
	if s.listener != nil {
		s.listener.Close()
	}
	return errors.Join(s.reader.Close(), s.writer.Close())
}

// Shared reports whether other replicas may be using the database, which is so on PostgreSQL.
func (s *Store) Shared() bool { return s.listener != nil }

// Pools returns the connections for a job queue in the same database. The second is nil on SQLite.
func (s *Store) Pools() (*sql.DB, *pgxpool.Pool) { return s.writer, s.listener }

// Tx is a transaction.
type Tx struct {
	Queries
	SQL *sql.Tx
}

// InTx runs work in a transaction, and again if it lost a deadlock. Inside, write only through tx:
// SQLite's one writing connection is taken.
func (s *Store) InTx(ctx context.Context, work func(tx *Tx) error) error {
	const deadlockDetected = "40P01"
	for attempt := 1; ; attempt++ {
		err := s.note(s.inTx(ctx, work))
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != deadlockDetected || attempt == deadlockRetries {
			return err
		}
	}
}

func (s *Store) inTx(ctx context.Context, work func(tx *Tx) error) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(&Tx{Queries: s.queries(tx, tx), SQL: tx}); err != nil {
		return err
	}
	return tx.Commit()
}

//go:embed migrations/*.sql
var migrations embed.FS

// Exclusively runs a change of schema while no other replica does.
func (s *Store) Exclusively(ctx context.Context, change func(context.Context) error) error {
	if !s.Shared() {
		return change(ctx)
	}
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	const lock = `(hashtext('dibs schema'), hashtext(coalesce(current_schema(), '')))`
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock`+lock); err != nil {
		return err
	}
	defer func() { _, _ = conn.ExecContext(context.WithoutCancel(ctx), `SELECT pg_advisory_unlock`+lock) }()
	return change(ctx)
}

// Migrator returns what moves the database from one version of the schema to another.
func (s *Store) Migrator() (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	dialect := goose.DialectSQLite3
	if s.Shared() {
		dialect = goose.DialectPostgres
	}
	return goose.NewProvider(dialect, s.writer, files, goose.WithDisableGlobalRegistry(true))
}

func (s *Store) migrate(ctx context.Context) error {
	provider, err := s.Migrator()
	if err != nil {
		return err
	}
	found, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if found > known {
		return fmt.Errorf("it was written by a newer dibs (schema %d; this one knows %d) and was left untouched: "+
			"run that version, or restore a backup", found, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// DamageError says that a page of the database is damaged. No retry mends that.
type DamageError struct{ Cause string }

func (e *DamageError) Error() string {
	return fmt.Sprintf("the database is damaged (%s): restore a backup, or move it aside and lose only the history", e.Cause)
}

// note returns err, or a DamageError in its place. It remembers the first, since most statements never touch the bad page.
func (s *Store) note(err error) error {
	if !tellsOfDamage(err) {
		return err
	}
	damage := &DamageError{Cause: err.Error()}
	s.damage.CompareAndSwap(nil, damage)
	return damage
}

func tellsOfDamage(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code := failure.Code() & 0xFF // less its extension
		return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB
	}
	const dataCorrupted, indexCorrupted = "XX001", "XX002"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == dataCorrupted || failure.Code == indexCorrupted)
}

// Damage returns a DamageError if any statement since Open has met damage.
func (s *Store) Damage() error {
	if damage := s.damage.Load(); damage != nil {
		return damage
	}
	return nil
}

// Ping reports whether the database answers, and has shown no damage.
func (s *Store) Ping(ctx context.Context) error {
	if _, err := one[int](ctx, s.read, `SELECT count(*) FROM installations`); err != nil {
		return err
	}
	return s.Damage()
}

// checkPages reads all of a SQLite file, so that damage stops the server at its start and not at some later check.
func (s *Store) checkPages(ctx context.Context) error {
	if s.Shared() {
		return nil
	}
	verdict, err := one[string](ctx, s.write, `PRAGMA quick_check(1)`)
	if err == nil && verdict != "ok" {
		return &DamageError{Cause: strings.Join(strings.Fields(verdict), " ")}
	}
	return err
}
