package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"
	"github.com/tidwall/gjson"
)

const (
	answerTimeout = 30 * time.Second
	// maxDeliveryPages bounds the search for failed deliveries.
	maxDeliveryPages = 20
)

// Options configures an App.
type Options struct {
	Host       Host
	AppID      int64
	PrivateKey []byte
	UserAgent  string
	// RetryDelay follows a request's first failure, and doubles with each. Zero stands for the default.
	RetryDelay time.Duration
	// Observe, if set, is told the status of each answer, or 0 for none.
	Observe func(status int)
}

// App speaks to GitHub as the App itself, and hands out a Client for each installation.
type App struct {
	options Options
	network http.RoundTripper
	api     api

	mu      sync.Mutex
	clients map[int64]*Client
}

// CheckKey reports whether a private key can be used.
func CheckKey(key []byte) error {
	_, err := NewApp(Options{PrivateKey: key})
	return err
}

// NewApp checks the key. It makes no request.
func NewApp(options Options) (*App, error) {
	options.RetryDelay = cmp.Or(options.RetryDelay, 200*time.Millisecond)
	a := &App{options: options, network: newNetwork(options.Observe), clients: map[int64]*Client{}}
	retrying := &transport{next: a.network, delay: options.RetryDelay, repeatWrites: true}
	signer, err := ghinstallation.NewAppsTransport(retrying, options.AppID, options.PrivateKey)
	if err != nil {
		return nil, errors.New("the private key is not an RSA key in PEM form, as GitHub gives it")
	}
	a.api = newAPI(options.Host, options.UserAgent, signer)
	return a, nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func newNetwork(observe func(status int)) http.RoundTripper {
	network := &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16,
		IdleConnTimeout: answerTimeout, TLSHandshakeTimeout: answerTimeout, ResponseHeaderTimeout: answerTimeout,
	}
	if observe == nil {
		return network
	}
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := network.RoundTrip(request)
		if err != nil {
			observe(0)
			return nil, err
		}
		observe(response.StatusCode)
		return response, nil
	})
}

// Installation is the App on one account.
type Installation struct {
	ID        int64
	Account   string
	Suspended bool
}

func installationOf(r gjson.Result) Installation {
	return Installation{ID: idOf(r), Account: r.Get("account.login").Str, Suspended: r.Get("suspended_at").Type != gjson.Null}
}

func installationPath(id int64) string { return "app/installations/" + decimal(id) }

// Installations lists the ids of the App's installations.
func (a *App) Installations(ctx context.Context) ([]int64, error) {
	ids, err := list(ctx, a.api, "app/installations", "", idOf)
	if IsUnauthorized(err) {
		return nil, fmt.Errorf("GitHub refused the App's id or private key, or this machine's clock is wrong: %w", err)
	}
	return ids, err
}

// InstallURL returns the page where people give the App repositories.
func (a *App) InstallURL(ctx context.Context) (string, error) {
	app, err := a.api.get(ctx, "app")
	if err != nil {
		return "", err
	}
	return installURLOf(app), nil
}

func installURLOf(app gjson.Result) string {
	page := app.Get("html_url").Str
	if page == "" {
		return ""
	}
	return page + "/installations/new"
}

// Delivery is one try of GitHub's to deliver a webhook.
type Delivery struct {
	ID           int64
	GUID, Action string
}

// FailedDeliveries lists the deliveries since a time that got no 2xx, newest first.
func (a *App) FailedDeliveries(ctx context.Context, since time.Time) ([]Delivery, error) {
	var failed []Delivery
	query := url.Values{"per_page": {decimal(pageSize)}}
	for range maxDeliveryPages {
		page, response, err := a.api.page(ctx, "app/hook/deliveries?"+query.Encode(), "")
		if err != nil {
			return nil, err
		}
		for _, try := range page {
			if try.Get("delivered_at").Time().Before(since) {
				return failed, nil
			}
			if try.Get("status_code").Int()/100 != 2 {
				failed = append(failed, Delivery{ID: idOf(try), GUID: try.Get("guid").Str, Action: try.Get("action").Str})
			}
		}
		if response.Cursor == "" {
			break
		}
		query.Set("cursor", response.Cursor)
	}
	return failed, nil
}

// Redeliver asks GitHub to send a webhook again.
func (a *App) Redeliver(ctx context.Context, id int64) error {
	_, _, err := a.api.do(ctx, http.MethodPost, "app/hook/deliveries/"+decimal(id)+"/attempts", nil)
	if _, accepted := errors.AsType[*gh.AcceptedError](err); accepted {
		return nil
	}
	return err
}

// Credentials are what GitHub gives for a new App.
type Credentials struct {
	AppID         int64  `json:"appId"`
	PrivateKey    string `json:"privateKey"`
	WebhookSecret string `json:"webhookSecret"`
	ClientID      string `json:"clientId"`
	ClientSecret  string `json:"clientSecret"`
}

// ConvertManifest ends the manifest flow. It returns the new App's credentials and the page that installs it.
func ConvertManifest(ctx context.Context, host Host, code string) (Credentials, string, error) {
	path := "app-manifests/" + url.PathEscape(code) + "/conversions"
	app, err := newAPI(host, "", newNetwork(nil)).object(ctx, http.MethodPost, path, nil)
	if err != nil {
		// The error quotes the address, which holds the code. Until it is used, that code is as secret as the App's key.
		if status := status(err); status != 0 {
			return Credentials{}, "", fmt.Errorf("GitHub answered %d to the request for the App's credentials", status)
		}
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		return Credentials{}, "", fmt.Errorf("ask GitHub for the App's credentials: %w", err)
	}
	return Credentials{
		AppID: idOf(app), PrivateKey: app.Get("pem").Str, WebhookSecret: app.Get("webhook_secret").Str,
		ClientID: app.Get("client_id").Str, ClientSecret: app.Get("client_secret").Str,
	}, installURLOf(app), nil
}
