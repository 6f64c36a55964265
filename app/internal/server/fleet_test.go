package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dibs/dibs/app"
	"github.com/dibs/dibs/app/internal/server/servertest"
)

const serveArgument = "serve"

// serveIfAsked makes the test program a server with a release's defaults, in a process that can be killed.
func serveIfAsked() {
	if len(os.Args) == 2 && os.Args[1] == serveArgument {
		fmt.Fprintln(os.Stderr, app.Serve(context.Background(), app.ServeOptions{Stderr: os.Stderr}))
		os.Exit(1)
	}
}

// process is a server that keeps its data folder from one start to the next.
type process struct {
	rig     *servertest.Rig
	dataDir string
	command *exec.Cmd
	// url is nil while the server is down.
	url atomic.Pointer[string]
}

func startProcess(b *testing.B, r *servertest.Rig) *process {
	p := &process{rig: r, dataDir: b.TempDir()}
	b.Cleanup(p.kill)
	p.start(b)
	return p
}

func (p *process) start(b *testing.B) {
	program, err := os.Executable()
	if err != nil {
		b.Fatal(err)
	}
	var log servertest.Buffer
	command := exec.Command(program, serveArgument)
	command.Stderr, command.Env = io.MultiWriter(&log, &p.rig.Output), []string{"PATH=" + os.Getenv("PATH")}
	for name, value := range p.rig.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	command.Env = append(command.Env, "DIBS_DATA_DIR="+p.dataDir)
	if err := command.Start(); err != nil {
		b.Fatal(err)
	}
	p.command = command
	listening := regexp.MustCompile(`"msg":"listening","address":"([^"]+)"`)
	p.rig.Await("the server to listen", func() bool { return listening.MatchString(log.String()) })
	p.url.Store(new("http://" + listening.FindStringSubmatch(log.String())[1]))
}

func (p *process) kill() {
	if p.url.Store(nil); p.command != nil {
		_ = p.command.Process.Kill()
		_ = p.command.Wait()
		p.command = nil
	}
}

// idle reports whether no replica has a task left.
func (p *process) idle() bool {
	response, err := http.Get(*p.url.Load() + "/metrics")
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	page, _ := io.ReadAll(response.Body)
	return strings.Contains(string(page), "\ndibs_database_up 1") && !strings.Contains(string(page), "\ndibs_tasks{")
}
