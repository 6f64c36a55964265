// Package cache keeps results on disk. It is disposable: any fault in it only costs time.
package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	entriesDir = "renders"
	// touchAfter spares most reads the write that marks an entry as used.
	touchAfter = time.Hour
	// spareBytes bounds what is kept in memory because the folder would not take it.
	spareBytes = 64 << 20
)

// Store is a folder of checksummed entries, which several processes may share.
type Store struct {
	dir      string
	maxBytes int64
	// written counts the bytes added since the last pruning.
	written atomic.Int64
	// Reads counts the entries that were asked for, and the records in them that were decoded.
	Reads atomic.Int64

	mu        sync.Mutex
	spare     map[string][]byte
	spareSize int
}

// Open returns the store in dir, which need not exist. With an empty dir, it keeps entries in memory.
func Open(dir string, maxBytes int64) *Store { return &Store{dir: dir, maxBytes: maxBytes} }

// Key sums up parts, such that no two lists of parts have one key.
func Key[Part string | []byte](parts ...Part) string {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write(binary.AppendUvarint(nil, uint64(len(part))))
		sum.Write([]byte(part))
	}
	return hex.EncodeToString(sum.Sum(nil)[:20])
}

func (s *Store) path(key string) string { return filepath.Join(s.dir, entriesDir, key[:1], key) }

// Get returns the entry under a Key, unless it is absent or damaged.
func (s *Store) Get(key string) ([]byte, bool) {
	s.Reads.Add(1)
	s.mu.Lock()
	value, ok := s.spare[key]
	s.mu.Unlock()
	if ok || s.dir == "" {
		return value, ok
	}
	name := s.path(key)
	info, err := os.Stat(name)
	if err != nil || info.Size() > s.maxBytes {
		return nil, false
	}
	entry, err := os.ReadFile(name)
	if err != nil || len(entry) < crc32.Size || binary.BigEndian.Uint32(entry) != checksum(key, entry[crc32.Size:]) {
		return nil, false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > touchAfter {
		_ = os.Chtimes(name, now, now)
	}
	return entry[crc32.Size:], true
}

func checksum(key string, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, value)
}

// Put stores an entry under a Key.
func (s *Store) Put(key string, value []byte) {
	header := binary.BigEndian.AppendUint32(nil, checksum(key, value))
	stored := s.dir != "" && writeEntry(s.path(key), header, value) == nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if stored {
		delete(s.spare, key)
		s.written.Add(onDisk(int64(len(value))))
		return
	}
	s.spareSize += len(value)
	if s.spare == nil || s.spareSize > spareBytes {
		s.spare, s.spareSize = map[string][]byte{}, len(value)
	}
	s.spare[key] = value
}

// writeEntry creates a new entry in place, which spares it WriteFile's temporary file. Whoever reads it too early
// finds the checksum wrong.
func writeEntry(name string, header, value []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return WriteFile(name, header, value)
	}
	_, headerErr := file.Write(header)
	_, valueErr := file.Write(value)
	return errors.Join(headerErr, valueErr, file.Close())
}

// WriteFile writes the parts as one file, whole or not at all, as other processes may be reading it. It does not wait
// for the disk.
func WriteFile(name string, parts ...[]byte) error {
	dir := filepath.Dir(name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "new-")
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err == nil {
			_, err = file.Write(part)
		}
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(file.Name(), name)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

const (
	// DownloadsDir is the folder, below the store's, whose files are pruned with the entries.
	DownloadsDir = "downloads"
	// tallyFile grows by one byte for each tallyUnit that any process adds, so that none need measure the folder.
	tallyFile = "tally"
	tallyUnit = 4 << 10
	// pruneShare is the part of the bound that may be added between two prunings.
	pruneShare = 10
)

func onDisk(size int64) int64 { return (size/tallyUnit + 1) * tallyUnit }

// Grew tells the store of bytes that were added to DownloadsDir.
func (s *Store) Grew(size int64) { s.written.Add(size) }

// Tidy removes the entries that were used longest ago, once enough was added for the folder to pass its bound.
func (s *Store) Tidy() {
	added := s.written.Swap(0) / tallyUnit
	if added == 0 || s.dir == "" {
		return
	}
	tally, err := os.OpenFile(filepath.Join(s.dir, tallyFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer tally.Close()
	_, writeErr := tally.Write(make([]byte, added))
	if info, err := tally.Stat(); err != nil || writeErr != nil || info.Size()*tallyUnit >= s.maxBytes/pruneShare {
		_ = tally.Truncate(0)
		s.prune(s.maxBytes - s.maxBytes/pruneShare)
	}
}

func (s *Store) prune(keepBytes int64) {
	type file struct {
		path string
		size int64
		used time.Time
	}
	var files []file
	for _, dir := range []string{entriesDir, DownloadsDir} {
		_ = filepath.WalkDir(filepath.Join(s.dir, dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				if info, err := entry.Info(); err == nil {
					files = append(files, file{path, onDisk(info.Size()), info.ModTime()})
				}
			}
			return nil
		})
	}
	slices.SortFunc(files, func(a, b file) int { return b.used.Compare(a.used) })
	for _, file := range files {
		keepBytes -= file.size
		if keepBytes < 0 {
			_ = os.Remove(file.path)
		}
	}
}
