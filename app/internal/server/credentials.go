package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dibs/dibs/app/internal/github"
)

// credentialsFile, in the data folder, holds what the set-up got from GitHub.
const credentialsFile = "credentials.json"

type registration struct {
	github.Credentials
	GitHubURL string `json:"githubUrl"`
	PublicURL string `json:"publicUrl"`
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
		s.Credentials, s.PublicURL = stored.Credentials, cmp.Or(s.PublicURL, stored.PublicURL)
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
