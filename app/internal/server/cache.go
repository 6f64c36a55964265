package server

import (
	"fmt"
	"os"
	"path/filepath"
)

// cleanMark names the file that marks a cache as free of Secrets' values. A cache without it may hold some.
const cleanMark = "no-secrets"

// openCache returns the folder of the render cache. One without the mark is emptied first.
func (s *Server) openCache() (string, error) {
	dir := filepath.Join(s.DataDir, "cache")
	if _, err := os.Stat(filepath.Join(dir, cleanMark)); err == nil {
		return dir, nil
	}
	entries, _ := os.ReadDir(dir) // the folder itself may be absent, or a mount
	for _, entry := range entries {
		if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
			return "", fmt.Errorf("empty the cache of an older dibs: %w", err)
		}
	}
	// A cache that cannot be written only costs time.
	if os.MkdirAll(dir, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(dir, cleanMark), nil, 0o600)
	}
	return dir, nil
}
