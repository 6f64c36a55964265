package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/dibs/dibs/internal/limits"
)

// process is a parent's handle on one worker.
type process struct {
	pipe
	cmd    *exec.Cmd
	ends   []*os.File
	stderr stderrSigns
	reap   sync.Once
	// lastJob is the one that it ran last.
	lastJob []byte
}

func startProcess(given setup) (*process, error) {
	program, err := Executable()
	if err != nil {
		return nil, err
	}
	stdin, life, lifeErr := os.Pipe()
	orders, toWorker, ordersErr := os.Pipe()
	fromWorker, calls, callsErr := os.Pipe()
	p := &process{pipe: newPipe(fromWorker, toWorker), ends: []*os.File{life, toWorker, fromWorker}}
	p.cmd = &exec.Cmd{
		Path: program,
		// A program that forgets to call Worker meets an unknown flag, instead of starting over.
		Args:       []string{"dibs", "--dibs-worker"},
		Env:        []string{workerEnv + "=1", "GOMAXPROCS=2", "GOTRACEBACK=none", "TZ=UTC"},
		Dir:        "/",
		Stdin:      stdin,
		Stderr:     &p.stderr,
		ExtraFiles: []*os.File{orders, calls},
		// In a group of its own, a worker does not take the terminal's interrupt for a crash.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	err = cmp.Or(lifeErr, ordersErr, callsErr)
	if err == nil {
		err = p.cmd.Start()
	}
	closeAll([]*os.File{stdin, orders, calls})
	if err != nil {
		closeAll(p.ends)
		return nil, fmt.Errorf("start a render worker: %w", err)
	}
	if err := p.send(given); err != nil {
		p.stop()
		return nil, fmt.Errorf("start a render worker: %w", err)
	}
	return p, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func (p *process) kill() { _ = p.cmd.Process.Kill() }

func (p *process) stop() {
	p.kill()
	p.wait()
}

// wait returns how a worker that has stopped answering ended.
func (p *process) wait() syscall.WaitStatus {
	p.reap.Do(func() {
		closeAll(p.ends)
		_ = p.cmd.Wait()
	})
	status, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status
}

// exitRuntime is the status with which the Go runtime gives up.
const exitRuntime = 2

var (
	// errKilled means that something outside ended the worker, so its job is not to blame.
	errKilled    = errors.New("the renderer was killed from outside; is the machine short of memory?")
	errRecursion = errors.New("stopped by a recursion that does not end")
	errCrash     = errors.New("stopped by a crash of the renderer")
)

// causeOfDeath tells why a worker stopped answering. It never quotes the worker, whose words may hold a secret.
//
// A worker that is refused memory has no one way to say so. Linux lets the Go heap grow past RLIMIT_DATA once, and
// then refuses whoever asks next: the heap ("out of memory"), the C library for a thread's stack ("pthread_create
// failed"), or the garbage collector, which does not check and dies of SIGSEGV. Nothing else that a render does makes
// the runtime itself give up, but for an endless recursion. So that is taken for the memory limit, whatever its words.
func causeOfDeath(status syscall.WaitStatus, said *stderrSigns, bounds limits.Limits) error {
	aborted := status.Signal() == syscall.SIGABRT || status.Signal() == syscall.SIGSEGV || status.Signal() == syscall.SIGBUS
	switch {
	case status.ExitStatus() == exitOutOfTime:
		return bounds.RenderTime.Exceeded()
	case said.stackOverflow:
		return errRecursion
	case said.quit, status.Signaled() && !aborted:
		return errKilled
	case said.panicked && !said.fatal:
		return errCrash
	case aborted, status.ExitStatus() == exitRuntime:
		return bounds.RenderMemory.Exceeded()
	}
	return errCrash
}

// stderrSigns watches a worker's standard error for the runtime's last words, and keeps nothing else.
type stderrSigns struct {
	tail                                 []byte
	stackOverflow, panicked, fatal, quit bool
}

func (s *stderrSigns) Write(text []byte) (int, error) {
	const overlap = 32
	s.tail = append(s.tail, text...)
	saw := func(sign string) bool { return bytes.Contains(s.tail, []byte(sign)) }
	s.stackOverflow = s.stackOverflow || saw("fatal error: stack overflow")
	s.panicked = s.panicked || saw("panic: ")
	s.fatal = s.fatal || saw("fatal error: ")
	s.quit = s.quit || saw("SIGQUIT: quit")
	s.tail = bytes.Clone(s.tail[max(0, len(s.tail)-overlap):])
	return len(text), nil
}
