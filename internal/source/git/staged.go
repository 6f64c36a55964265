package git

import (
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"
	"time"
)

// Every check reads the index of each clone. With go-git's decoder that is a tenth or more of a large warm check's CPU
// time, so this file has a reader of its own: BenchmarkStaged compares the two. The format is gitformat-index(5).

// stagedFile is an entry of Git's index.
type stagedFile struct {
	name string
	// fields holds the part of fixed length: what stat(2) said of the file, the blob's id and the flags.
	fields string
}

const (
	indexHeaderBytes = 12
	fieldsBytes      = 62
	// hasMoreFlags is the bit, in the first byte of the flags, that announces two more bytes of them.
	hasMoreFlags = 0x40
)

func uint32At(text string, offset int) uint32 {
	return binary.BigEndian.Uint32([]byte(text[offset : offset+4]))
}

func (f stagedFile) timeAt(offset int) time.Time {
	return time.Unix(int64(uint32At(f.fields, offset)), int64(uint32At(f.fields, offset+4)))
}

func (f stagedFile) changed() time.Time  { return f.timeAt(0) }
func (f stagedFile) modified() time.Time { return f.timeAt(8) }
func (f stagedFile) inode() uint32       { return uint32At(f.fields, 20) }
func (f stagedFile) mode() uint32        { return uint32At(f.fields, 24) }
func (f stagedFile) size() uint32        { return uint32At(f.fields, 36) }
func (f stagedFile) blob() string        { return hex.EncodeToString([]byte(f.fields[40:60])) }

// shortBlob is the start of the blob's id.
func (f stagedFile) shortBlob() uint64 { return binary.BigEndian.Uint64([]byte(f.fields[40:48])) }

// holds reports whether some content is the file's blob.
func (f stagedFile) holds(content []byte) bool {
	sum := newBlobHash(int64(len(content)))
	sum.Write(content)
	return f.hasSum(sum)
}

func (f stagedFile) hasSum(sum hash.Hash) bool { return string(sum.Sum(nil)) == f.fields[40:60] }

func newBlobHash(size int64) hash.Hash {
	sum := sha1.New()
	_, _ = fmt.Fprintf(sum, "blob %d\x00", size)
	return sum
}

// parseStaged returns the files of an index with SHA-1 ids. It returns nil unless those make just the given tree.
func parseStaged(index, tree string) []stagedFile {
	if len(index) < indexHeaderBytes+sha1.Size || !strings.HasPrefix(index, "DIRC") {
		return nil
	}
	version, count := uint32At(index, 4), int(uint32At(index, 8))
	rest := index[indexHeaderBytes : len(index)-sha1.Size]
	if version < 2 || version > 4 || count > len(rest)/fieldsBytes {
		return nil
	}
	files, previous := make([]stagedFile, count), ""
	for i := range files {
		files[i], rest = cutStagedFile(rest, version, previous)
		if files[i].name <= previous {
			return nil
		}
		previous = files[i].name
	}
	if !notesTree(rest, count, tree) {
		return nil
	}
	return files
}

// cutStagedFile reads the first entry of a text. A malformed one has no name.
func cutStagedFile(text string, version uint32, previous string) (file stagedFile, rest string) {
	if len(text) < fieldsBytes+2 {
		return file, ""
	}
	file.fields, rest = text[:fieldsBytes], text[fieldsBytes:]
	if text[fieldsBytes-2]&hasMoreFlags != 0 {
		rest = rest[2:]
	}
	if version == 4 {
		file.name, rest = cutShortenedName(rest, previous)
		return file, rest
	}
	file.name, rest, _ = strings.Cut(rest, "\x00")
	padding := -(len(text) - len(rest)) & 7
	return file, rest[min(padding, len(rest)):]
}

// cutShortenedName reads a name that is given as how much to drop from the end of the previous one, and what to add.
func cutShortenedName(text, previous string) (name, rest string) {
	dropped := -1
	for more := true; more && text != "" && dropped <= len(previous); text = text[1:] {
		dropped, more = (dropped+1)<<7|int(text[0]&0x7f), text[0]&0x80 != 0
	}
	if dropped < 0 || dropped > len(previous) {
		return "", ""
	}
	added, rest, _ := strings.Cut(text, "\x00")
	return previous[:len(previous)-dropped] + added, rest
}

// notesTree looks among an index's extensions for git's note of the tree that its entries make. Git drops that when one
// of them changes. An extension whose name starts with a small letter changes what the entries mean.
func notesTree(extensions string, count int, tree string) (noted bool) {
	id, _ := hex.DecodeString(tree)
	root := fmt.Sprintf("\x00%d ", count)
	for extensions != "" {
		if len(extensions) < 8 || extensions[0] < 'A' || extensions[0] > 'Z' || int(uint32At(extensions, 4)) > len(extensions)-8 {
			return false
		}
		end := 8 + int(uint32At(extensions, 4))
		if name, content := extensions[:4], extensions[8:end]; name == "TREE" {
			_, ids, _ := strings.Cut(content, "\n")
			noted = strings.HasPrefix(content, root) && strings.HasPrefix(ids, string(id))
		}
		extensions = extensions[end:]
	}
	return noted
}
