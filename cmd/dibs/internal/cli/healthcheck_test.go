package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestHealthcheck(t *testing.T) {
	for answer, want := range map[int]int{http.StatusOK: ExitOK, http.StatusServiceUnavailable: ExitNo} {
		routes := http.NewServeMux()
		routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(answer) })
		server := httptest.NewServer(routes)
		listen := strings.TrimPrefix(server.Listener.Addr().String(), "127.0.0.1")
		command := Command{Stdout: io.Discard, Stderr: io.Discard, Getenv: func(string) string { return listen }}
		if got := command.Main(t.Context(), []string{"healthcheck"}); got != want {
			t.Errorf("status %d for an answer of %d, want %d", got, answer, want)
		}
		server.Close()
	}
}
