package sandbox

import (
	"context"
	"io"
	"os"
	"sync"

	"github.com/dibs/dibs/internal/source/vfs"
)

// Work runs one job. Its result is the parent's to decode.
type Work func(fs *vfs.FS, job []byte) []byte

// IsWorker reports whether a Pool started this process.
func IsWorker() bool { return os.Getenv(workerEnv) != "" }

// Serve confines the process and runs jobs until the parent goes away. It does not return.
func Serve(work Work) {
	parent := &parent{pipe: newPipe(os.NewFile(ordersFD, "orders"), os.NewFile(callsFD, "calls"))}
	var given setup
	parent.must(parent.Decode(&given))
	bounds := given.Limits
	go exitWithParent()
	confine(bounds)
	for jobs := 1; ; jobs++ {
		var next order
		parent.must(parent.Decode(&next))
		parent.startJob()
		fs := vfs.New(context.Background(), parentTree{parent, next.Tree}, vfs.Options{
			Limits:  bounds,
			Resolve: parent.mount,
			Record:  func(read vfs.Read) { parent.record(read, next.Decisive) },
			Frugal:  next.Decisive,
			MaySpeculate: func() bool {
				if next.MaySpeculate {
					parent.tell(call{Kind: callSpeculates})
				}
				return next.MaySpeculate
			},
		})
		stopClock := limitCPU(bounds.RenderTime.Duration(), func() { parent.tell(call{Kind: callReads}) })
		result := work(fs, next.Job)
		stopClock()
		parent.tell(call{Kind: callDone, Result: result})
		fitHeap(jobs, given.Room)
	}
}

// exitWithParent ends a runaway whose parent was killed, as nobody else would.
func exitWithParent() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// memoBytes bounds what a worker remembers of its parent's answers.
const memoBytes = 32 << 20

type folderKey struct{ tree, dir string }

// parent is a worker's view of the process that feeds it.
type parent struct {
	pipe
	folders    map[folderKey][]vfs.Entry
	blobs      map[string][]byte
	remembered int
	// mounts holds for one job only, since the parent must learn what each job opens.
	mounts map[vfs.Remote]answer

	// sending guards the pipe and unsent, since the watcher of CPU time sends the last reads too.
	sending sync.Mutex
	unsent  []vfs.Read
}

// record keeps a read for the next call, which saves a message for each.
func (p *parent) record(read vfs.Read, atOnce bool) {
	p.sending.Lock()
	p.unsent = append(p.unsent, read)
	p.sending.Unlock()
	if atOnce {
		p.tell(call{Kind: callReads})
	}
}

func (p *parent) tell(message call) {
	p.sending.Lock()
	defer p.sending.Unlock()
	message.Reads, p.unsent = p.unsent, nil
	p.must(p.send(message))
}

func (p *parent) must(err error) {
	if err != nil {
		os.Exit(0)
	}
}

func (p *parent) startJob() {
	p.mounts = map[vfs.Remote]answer{}
	if p.folders == nil || p.remembered > memoBytes {
		p.folders, p.blobs, p.remembered = map[folderKey][]vfs.Entry{}, map[string][]byte{}, 0
	}
}

func (p *parent) remember(id string, content []byte) {
	if p.remembered <= memoBytes {
		p.blobs[id] = content
		p.remembered += len(content)
	}
}

func (p *parent) ask(question call) answer {
	var reply answer
	p.tell(question)
	p.must(p.Decode(&reply))
	return reply
}

func (p *parent) mount(_ context.Context, remote vfs.Remote) (vfs.Mount, error) {
	reply, known := p.mounts[remote]
	if !known {
		reply = p.ask(call{Kind: callMount, Remote: remote})
		p.mounts[remote] = reply
	}
	return vfs.Mount{Tree: parentTree{p, reply.Tree}, Registered: reply.Registered, Repo: reply.Repo, Branch: reply.Branch}, reply.err()
}

type parentTree struct {
	parent *parent
	id     string
}

func (t parentTree) ID() string { return t.id }

func (t parentTree) Dir(_ context.Context, dir string) ([]vfs.Entry, error) {
	const entryBytes = 128
	if _, known := t.parent.folders[folderKey{t.id, dir}]; !known {
		reply := t.parent.ask(call{Kind: callDir, Tree: t.id, Name: dir})
		for id, content := range reply.Blobs {
			t.parent.remember(id, content)
		}
		for name, entries := range reply.Folders {
			t.parent.folders[folderKey{t.id, name}] = entries
			t.parent.remembered += entryBytes * (1 + len(entries))
		}
	}
	return t.parent.folders[folderKey{t.id, dir}], nil
}

// Blob leaves the size limit to the parent, which knows it too.
func (t parentTree) Blob(_ context.Context, id string, _ int64) ([]byte, error) {
	if content, known := t.parent.blobs[id]; known {
		return content, nil
	}
	reply := t.parent.ask(call{Kind: callBlob, Tree: t.id, Name: id})
	if err := reply.err(); err != nil {
		return reply.Content, err
	}
	t.parent.remember(id, reply.Content)
	return reply.Content, nil
}
