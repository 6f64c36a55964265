package github

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs/app/internal/fakegithub"
)

func connect(t *testing.T, adjust func(*Options)) (*fakegithub.GitHub, *App) {
	fake, err := fakegithub.Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(fake.Err(), fake.Close()); err != nil {
			t.Error(err)
		}
	})
	options := Options{Host: Host{fake.URL, fake.URL + "/api/v3"}, AppID: fakegithub.AppID, PrivateKey: fake.PrivateKey(), RetryDelay: time.Millisecond}
	if adjust != nil {
		adjust(&options)
	}
	app, err := NewApp(options)
	if err != nil {
		t.Fatal(err)
	}
	return fake, app
}

func TestRevokedTokenIsReplaced(t *testing.T) {
	fake, app := connect(t, nil)
	acme := fake.Install("acme")
	for _, name := range []string{"a", "b", "c"} {
		acme.AddRepo(name, fakegithub.RepoOptions{})
	}
	for range 2 {
		if repos, err := app.Client(acme.ID).Repos(t.Context()); err != nil || len(repos) != 3 {
			t.Fatal(repos, err)
		}
		fake.RevokeTokens()
	}
}

func TestLimitOnTokensIsALimit(t *testing.T) {
	fake, app := connect(t, nil)
	acme := fake.Install("acme")
	fake.SetFaults(func(fakegithub.Request) fakegithub.Fault { return fakegithub.Fault{Status: 429, RetryAfter: 600} })
	_, err := app.Client(acme.ID).Repos(t.Context())
	if _, limited := errors.AsType[*LimitError](err); !limited || len(fake.Requests()) != 1 {
		t.Errorf("%v, after %v", err, fake.Requests())
	}
}

func TestWrongAppIsExplained(t *testing.T) {
	_, app := connect(t, func(options *Options) { options.AppID++ })
	if _, err := app.Installations(t.Context()); err == nil || !strings.Contains(err.Error(), "id or private key") {
		t.Error(err)
	}
}

func TestCredentialsFollowNoRedirectToAnotherHost(t *testing.T) {
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	_, app := connect(t, func(options *Options) { options.Host.API = moved.URL })
	_, asApp := app.Installations(t.Context())
	_, asInstallation := app.Client(1).Repos(t.Context())
	if asApp == nil || asInstallation == nil || reached.Load() {
		t.Errorf("%v; %v; the other host was reached: %t", asApp, asInstallation, reached.Load())
	}
}
