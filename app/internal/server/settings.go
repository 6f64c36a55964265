package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/jobs"
	"github.com/dibs/dibs/app/internal/pulls"
	"github.com/dibs/dibs/app/internal/service"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/app/internal/webhook"
)

const mebibyte = 1 << 20

// Settings is a server's configuration.
type Settings struct {
	Listen, DataDir, DatabaseURL string
	// PublicURL is where people and GitHub reach the server, with no slash at its end, or "".
	PublicURL string
	Host      github.Host
	// Credentials has no AppID until the App has been set up.
	Credentials github.Credentials
	Policy      service.Policy
	// Queue has only its counts and durations set.
	Queue      jobs.Options
	MaxRequest int64
	LogLevel   slog.Level
}

// ReadSettings reads the environment, and the credentials that the set-up stored. Its error names every bad variable.
func ReadSettings(getenv func(string) string) (Settings, error) {
	env := &environment{getenv: getenv}
	s := Settings{
		Listen:      cmp.Or(env.text("DIBS_LISTEN"), ":8080"),
		DataDir:     cmp.Or(env.text("DIBS_DATA_DIR"), "dibs-data"),
		DatabaseURL: env.text("DIBS_DATABASE_URL"),
		PublicURL:   read(env, "DIBS_PUBLIC_URL", "", parsePublicURL),
		Host:        read(env, "DIBS_GITHUB_URL", "https://github.com", github.ParseHost),
		MaxRequest:  int64(read(env, "DIBS_MAX_REQUEST_MB", strconv.Itoa(webhook.MaxBody/mebibyte), parseCount)) * mebibyte,
		LogLevel:    read(env, "DIBS_LOG_LEVEL", "info", parseLevel),
		Queue: jobs.Options{
			Workers:  read(env, "DIBS_WORKERS", strconv.Itoa(min(max(4, 2*runtime.GOMAXPROCS(0)), 32)), parseCount),
			Interval: read(env, "DIBS_RECONCILE_INTERVAL", "15m", parseDuration),
		},
		Policy: service.Policy{
			Policy: pulls.Policy{
				OnError:      read(env, "DIBS_ON_ERROR", github.Failure, parseConclusion),
				OnUnreadPeer: read(env, "DIBS_ON_UNREAD_PEER", github.Neutral, parseConclusion),
				PeerDeadline: read(env, "DIBS_PEER_DEADLINE", "10m", parseDuration),
				Timeout:      read(env, "DIBS_CHECK_TIMEOUT", "15m", parseDuration),
			},
			MirrorBytes: int64(read(env, "DIBS_MAX_MIRRORS_MB", "20480", parseCount)) * mebibyte,
			History: store.Retention{
				Age:  time.Duration(min(read(env, "DIBS_HISTORY_DAYS", "90", parseCount), 36500)) * 24 * time.Hour,
				Runs: read(env, "DIBS_MAX_RUNS", "100000", parseCount),
			},
		},
	}
	env.readCredentials(&s)
	return s, errors.Join(env.problems...)
}

type environment struct {
	getenv   func(string) string
	problems []error
}

// text drops the line end that a secret read from a file often has.
func (e *environment) text(name string) string { return strings.TrimSpace(e.getenv(name)) }

func (e *environment) fail(format string, args ...any) {
	e.problems = append(e.problems, fmt.Errorf(format, args...))
}

// read never quotes a value, which might be a secret in the wrong place.
func read[T any](e *environment, name, fallback string, parse func(string) (T, error)) (value T) {
	text := cmp.Or(e.text(name), fallback)
	if text == "" {
		return value
	}
	value, err := parse(text)
	if err != nil {
		e.fail("%s is not valid: %w", name, err)
	}
	return value
}

func parseCount(text string) (int, error) {
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil || count < 1 {
		return 0, errors.New("it must be a whole number above 0")
	}
	return int(count), nil
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || duration < time.Second {
		return 0, errors.New("it must be a time of at least a second, such as 90s or 15m")
	}
	return duration, nil
}

func parseConclusion(text string) (string, error) {
	if text = strings.ToLower(text); text != github.Failure && text != github.Neutral {
		return "", errors.New("it must be failure or neutral")
	}
	return text, nil
}

func parseLevel(text string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(text)) != nil {
		return level, errors.New("it must be debug, info, warn or error")
	}
	return level, nil
}

func parsePublicURL(text string) (string, error) {
	address, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" ||
		address.User != nil || address.Path != "" || address.RawQuery != "" || address.Fragment != "" {
		return "", errors.New("it must be a web address with no path, such as https://dibs.example.com")
	}
	return address.Scheme + "://" + address.Host, nil
}

// credentialsFile, in the data folder, holds what the set-up got from GitHub.
const credentialsFile = "credentials.json"

type registration struct {
	github.Credentials
	GitHubURL string `json:"githubUrl"`
	PublicURL string `json:"publicUrl"`
	// CorrectedURL is what DIBS_PUBLIC_URL held at the set-up, if the form gave another address.
	CorrectedURL string `json:"correctedUrl,omitempty"`
}

// addressGiven picks between the stored address and the environment's, which wins unless the form corrected it.
func (r registration) addressGiven(fromEnvironment string) string {
	if fromEnvironment == "" || fromEnvironment == r.CorrectedURL {
		return r.PublicURL
	}
	return fromEnvironment
}

// readCredentials takes the App's credentials whole from the environment, or whole from the file, or finds none.
func (e *environment) readCredentials(s *Settings) {
	required := []string{"DIBS_APP_ID", "DIBS_PRIVATE_KEY_FILE", "DIBS_WEBHOOK_SECRET"}
	missing := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return e.text(name) != "" })
	clientID, clientSecret := e.text("DIBS_CLIENT_ID"), e.text("DIBS_CLIENT_SECRET")
	if len(missing) == len(required) {
		e.readRegistration(s)
	} else {
		s.Credentials = github.Credentials{
			AppID: int64(read(e, "DIBS_APP_ID", "", parseCount)), PrivateKey: read(e, "DIBS_PRIVATE_KEY_FILE", "", readKey),
			WebhookSecret: e.text("DIBS_WEBHOOK_SECRET"),
		}
	}
	if len(missing) > 0 && (len(missing) < len(required) || s.Credentials.AppID == 0 && clientID+clientSecret != "") {
		e.fail("the App's credentials are incomplete: set %s, or set none of them to register a new App", strings.Join(missing, " and "))
	}
	switch {
	case clientID != "" && clientSecret != "":
		s.Credentials.ClientID, s.Credentials.ClientSecret = clientID, clientSecret
	case clientID != "":
		e.fail("DIBS_CLIENT_ID is set, but DIBS_CLIENT_SECRET is not")
	case clientSecret != "":
		e.fail("DIBS_CLIENT_SECRET is set, but DIBS_CLIENT_ID is not")
	}
}

func readKey(path string) (string, error) {
	if strings.Contains(path, "PRIVATE KEY") {
		return "", errors.New("it must be the path of the key's file, not the key")
	}
	content, err := os.ReadFile(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", errors.New("the file cannot be read: " + failure.Err.Error())
	}
	key := strings.TrimPrefix(string(content), "\uFEFF")
	return key, github.CheckKey([]byte(key))
}

func (e *environment) readRegistration(s *Settings) {
	path := filepath.Join(s.DataDir, credentialsFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	var stored registration
	switch {
	case err != nil:
		e.fail("read the App's credentials: %w", err)
	case json.Unmarshal(content, &stored) != nil || stored.AppID == 0 || stored.PrivateKey == "" || stored.WebhookSecret == "":
		e.fail("%s is damaged: restore it, or remove it to register a new App", path)
	case e.text("DIBS_GITHUB_URL") != "" && stored.GitHubURL != s.Host.Web:
		e.fail("%s holds an App of %s, which is not DIBS_GITHUB_URL", path, stored.GitHubURL)
	default:
		s.Credentials, s.PublicURL = stored.Credentials, stored.addressGiven(s.PublicURL)
		if s.Host, err = github.ParseHost(stored.GitHubURL); err != nil {
			e.fail("githubUrl in %s is not valid: %w", path, err)
		}
	}
}

// save writes the file whole or not at all, readable by its owner alone.
func (r registration) save(dir string) error {
	content, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, credentialsFile+".*") // mode 0600
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(append(content, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(dir, credentialsFile))
}
