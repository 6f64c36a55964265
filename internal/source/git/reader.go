package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/source/vfs"
)

// idleTime is short because a server holds hundreds of repositories, and a restart takes milliseconds.
const idleTime = 2 * time.Second

var errMissing = errors.New("object is missing")

// reader gets objects from a git cat-file process, which it starts on demand and stops when idle.
type reader struct {
	mu sync.Mutex
	// cmd is nil while there is no process.
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer
	idle   *time.Timer
}

// peelToTree, after the id of a commit or a tree, names the tree.
const peelToTree = "^{tree}"

// object returns the content of the object with the given id.
func (r *Repo) object(ctx context.Context, id string, limit int64) ([]byte, error) {
	if !IsObjectID(strings.TrimSuffix(id, peelToTree)) {
		return nil, fmt.Errorf("%q is not an object id", id)
	}
	reader := &r.reader
	reader.mu.Lock()
	defer reader.mu.Unlock()
	for ctx.Err() == nil {
		fresh := reader.cmd == nil
		if fresh {
			if err := reader.start(ctx, r.command("cat-file", "--batch")); err != nil {
				return nil, err
			}
		}
		content, err := reader.read(ctx, id, limit)
		// An older process may have been killed, or have outlived the packs that it knew.
		if err == nil || fresh || errors.Is(err, vfs.ErrTooLarge) {
			return content, err
		}
	}
	return nil, context.Cause(ctx)
}

func (r *reader) start(ctx context.Context, call command) error {
	cmd := call.prepare(context.WithoutCancel(ctx))
	r.stderr.Reset()
	cmd.Stderr = &r.stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return call.explain(ctx, err, "")
	}
	r.cmd, r.in, r.out, r.idle = cmd, in, bufio.NewReaderSize(out, 64<<10), time.AfterFunc(idleTime, r.stop)
	return nil
}

// read ends the process on any failure.
func (r *reader) read(ctx context.Context, id string, limit int64) ([]byte, error) {
	process := r.cmd.Process
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
	content, err := r.ask(id, limit)
	switch {
	case err == nil:
		r.idle.Reset(idleTime)
	case errors.Is(err, vfs.ErrTooLarge):
		_, _ = process.Kill(), r.end()
	default:
		if exit := r.end(); exit != nil {
			err = command{args: []string{"cat-file"}}.explain(ctx, exit, r.stderr.String())
		}
		return nil, err
	}
	return content, err
}

func (r *reader) ask(id string, limit int64) ([]byte, error) {
	if _, err := io.WriteString(r.in, id+"\n"); err != nil {
		return nil, err
	}
	header, err := r.out.ReadString('\n')
	if err != nil {
		return nil, err
	}
	fields := strings.Fields(header)
	if len(fields) != 3 {
		return nil, errMissing
	}
	size, err := strconv.ParseInt(fields[2], 10, 64)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return startOf(io.LimitReader(r.out, size)), vfs.ErrTooLarge
	}
	content := make([]byte, size+1)
	_, err = io.ReadFull(r.out, content)
	return content[:size:size], err
}

func startOf(content io.Reader) []byte {
	start, _ := io.ReadAll(io.LimitReader(content, vfs.StartBytes))
	return start
}

func (r *reader) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cmd != nil {
		_ = r.end()
	}
}

func (r *reader) end() error {
	defer func() { r.cmd = nil }()
	r.idle.Stop()
	_ = r.in.Close()
	_, _ = io.Copy(io.Discard, r.out)
	return r.cmd.Wait()
}
