package fix

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// Verify returns an error if the working tree at dir is not what the fix was made for.
func (f Fix) Verify(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_, err = f.prepare(root)
	return err
}

// Apply makes the fix in the working tree at dir: all of it or, with an error, none.
func (f Fix) Apply(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	writes, err := f.prepare(root)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	disk := transaction{root: root}
	err = disk.run(writes, f.Moves)
	if err == nil {
		return nil
	}
	if stuck := disk.rollBack(); stuck != nil {
		return fmt.Errorf("%w\nSome of the fix could not be undone: %w", err, stuck)
	}
	return fmt.Errorf("nothing was changed: %w", err)
}

// write is one file before and after its edits.
type write struct {
	name     string
	old, now []byte
}

// prepare holds all that the fix touches against its digests, and returns what to write.
func (f Fix) prepare(root *os.Root) (writes []write, err error) {
	for _, edits := range f.byFile() {
		content, err := readAsTried(root, edits[0].Path, edits[0].Digest)
		if err != nil {
			return nil, err
		}
		writes = append(writes, write{edits[0].Path, content, rewrite(content, edits)})
	}
	for _, move := range f.Moves {
		if err := move.verify(root); err != nil {
			return nil, err
		}
	}
	return writes, nil
}

// ErrMovedOn means that the working tree differs from the files on which a fix was tried.
var ErrMovedOn = errors.New("has changed since the fix was tried")

func readAsTried(root *os.Root, name, want string) ([]byte, error) {
	if err := refuseSymlinks(root, name); err != nil {
		return nil, err
	}
	content, err := root.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && digest(content) != want {
		return nil, fmt.Errorf("%s in the working tree %w", name, ErrMovedOn)
	}
	return content, err
}

// refuseSymlinks also refuses one that stays in the tree, since it leads to another file than the one that was tried.
func refuseSymlinks(root *os.Root, name string) error {
	for _, step := range stepsTo(name) {
		info, err := root.Lstat(step)
		if err == nil && info.Mode().Type() == fs.ModeSymlink {
			return fmt.Errorf("%s is a symlink, and dibs fix does not follow symlinks", step)
		}
	}
	return nil
}

// stepsTo returns the folders on the way to a path, and then the path.
func stepsTo(name string) (steps []string) {
	step := ""
	for segment := range strings.SplitSeq(name, "/") {
		step = path.Join(step, segment)
		steps = append(steps, step)
	}
	return steps
}

func (m Move) verify(root *os.Root) error {
	if err := refuseSymlinks(root, m.To); err != nil {
		return err
	}
	if _, err := root.Lstat(m.To); err == nil {
		return fmt.Errorf("%s cannot move to %s, which exists already", m.From, m.To)
	}
	for _, name := range m.names() {
		if _, err := readAsTried(root, path.Join(m.From, name), m.Files[name]); err != nil {
			return err
		}
	}
	// At another path, Git may no longer ignore a file that was meant to stay out of it.
	return fs.WalkDir(root.FS(), m.From, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || m.Files[strings.TrimPrefix(name, m.From+"/")] != "" {
			return err
		}
		return fmt.Errorf("%s would move too, but is new or ignored by Git; take it out of the folder, or move that yourself", name)
	})
}

// transaction changes a working tree, and knows how to undo each step.
type transaction struct {
	root *os.Root
	undo []func() error
}

func (t *transaction) run(writes []write, moves []Move) error {
	for _, w := range writes {
		if err := replaceFile(t.root, w.name, w.now); err != nil {
			return fmt.Errorf("cannot write %s: %w", w.name, err)
		}
		t.undo = append(t.undo, func() error { return replaceFile(t.root, w.name, w.old) })
	}
	for _, move := range moves {
		if err := t.move(move.From, move.To); err != nil {
			return fmt.Errorf("cannot move %s to %s: %w", move.From, move.To, err)
		}
	}
	return nil
}

func (t *transaction) move(from, to string) error {
	for _, dir := range stepsTo(path.Dir(to)) {
		err := t.root.Mkdir(dir, 0o777)
		if err == nil {
			t.undo = append(t.undo, func() error { return t.root.Remove(dir) })
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	err := t.root.Rename(from, to)
	if err == nil {
		t.undo = append(t.undo, func() error { return t.root.Rename(to, from) })
	}
	return err
}

func (t *transaction) rollBack() (err error) {
	for _, undo := range slices.Backward(t.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// replaceFile writes by rename, so that the file is whole at every moment. It keeps the file's mode.
func replaceFile(root *os.Root, name string, content []byte) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	temporary := path.Join(path.Dir(name), ".dibs-"+rand.Text())
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Chmod(info.Mode().Perm()), file.Sync(), file.Close())
	if err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(temporary))
	}
	return nil
}
