package sandbox

import (
	"path"

	"github.com/dibs/dibs/internal/source/vfs"
)

// A worker that lists a small folder mostly goes on to read all that is in it, in this job or the next. To ask for a folder
// or a file costs several times as much as to send it along.
const (
	mostFolders = 16
	mostEntries = 16
	// The least limit on a file's size lies above this.
	mostBytes = 8 << 10
)

// fewFoldersBelow returns the listings below a folder, or none if they are many.
func fewFoldersBelow(tree vfs.Quick, dir string, entries []vfs.Entry) map[string][]vfs.Entry {
	folders := map[string][]vfs.Entry{}
	var add func(dir string, entries []vfs.Entry)
	add = func(dir string, entries []vfs.Entry) {
		for _, entry := range entries {
			if entry.Kind != vfs.Dir || len(folders) > mostFolders {
				continue
			}
			name := path.Join(dir, entry.Name)
			if below, found := tree.QuickDir(name); found {
				folders[name] = below
				add(name, below)
			}
		}
	}
	add(dir, entries)
	if len(folders) > mostFolders {
		return nil
	}
	return folders
}

// smallFiles returns the small files of the small folders, by id.
func smallFiles(tree vfs.Quick, folders map[string][]vfs.Entry) map[string][]byte {
	blobs := map[string][]byte{}
	for _, entries := range folders {
		if len(entries) > mostEntries {
			continue
		}
		for _, entry := range entries {
			if blobs[entry.Blob] != nil {
				continue
			}
			if content, found := tree.QuickBlob(entry.Blob, mostBytes); found {
				blobs[entry.Blob] = content
			}
		}
	}
	return blobs
}
