// Package sandbox runs renders in worker processes, with limits on CPU time and memory.
// A worker has no environment, network or files: it asks its parent for each folder and file.
package sandbox

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/source/vfs"
)

// workerEnv marks a process as a worker.
const workerEnv = "DIBS_INTERNAL_WORKER"

// The pipes are not standard input and output, to which libraries may write.
const ordersFD, callsFD = 3, 4

// setup is the first that a worker is sent.
type setup struct {
	Limits limits.Limits
	// Room is the size that its heap aims at.
	Room int64
}

// order goes from the parent to a worker, for each job.
type order struct {
	Job  []byte
	Tree string
	// Decisive is set if the worker's death would count against the job. Each read is then reported at once, so that
	// the parent knows what led to it, and the job spends no memory on later ones.
	Decisive bool
	// MaySpeculate allows work that the job can do without.
	MaySpeculate bool
}

type callKind uint8

const (
	callDone callKind = iota
	callReads
	callSpeculates
	callDir
	callBlob
	callMount
)

// call goes from a worker to the parent, which answers callDir, callBlob and callMount.
type call struct {
	Kind callKind
	Tree string
	// Name is a folder's path or a blob's id.
	Name   string
	Remote vfs.Remote
	Result []byte
	// Reads holds those that the job has made since the last call, of whatever kind.
	Reads []vfs.Read
}

type answer struct {
	// Folders holds the listing that was asked for, and maybe those below it. Blobs holds some of their files, by id.
	Folders     map[string][]vfs.Entry
	Blobs       map[string][]byte
	Content     []byte
	Tree, Repo  string
	Branch      string
	Registered  bool
	TooLarge    bool
	Unavailable *vfs.UnavailableError
}

// carry puts an error that a render may see into the answer, and returns any other.
func (a *answer) carry(err error) error {
	a.TooLarge = errors.Is(err, vfs.ErrTooLarge)
	if a.TooLarge || errors.As(err, &a.Unavailable) {
		return nil
	}
	return err
}

func (a *answer) err() error {
	switch {
	case a.TooLarge:
		return vfs.ErrTooLarge
	case a.Unavailable != nil:
		return a.Unavailable
	}
	return nil
}

type pipe struct {
	*gob.Decoder
	encoder *gob.Encoder
}

func newPipe(in io.Reader, out io.Writer) pipe {
	return pipe{gob.NewDecoder(bufio.NewReaderSize(in, 64<<10)), gob.NewEncoder(out)}
}

func (p pipe) send(message any) error { return p.encoder.Encode(message) }
