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
)

const (
	pageSize       = 100
	answerTimeout  = 30 * time.Second
	requestTimeout = 3 * time.Minute // with every retry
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
	// signer is only ever copied: ghinstallation writes to it without a lock.
	signer *ghinstallation.AppsTransport
	api    *gh.Client

	mu      sync.Mutex
	clients map[int64]*Client
}

var errBadKey = errors.New("the private key is not an RSA key in PEM form, as GitHub gives it")

// CheckKey reports whether a private key can be used.
func CheckKey(key []byte) error {
	if _, err := ghinstallation.NewAppsTransport(nil, 0, key); err != nil {
		return errBadKey
	}
	return nil
}

// NewApp checks the key. It makes no request.
func NewApp(options Options) (*App, error) {
	options.RetryDelay = cmp.Or(options.RetryDelay, 200*time.Millisecond)
	a := &App{options: options, network: newNetwork(options.Observe), clients: map[int64]*Client{}}
	var err error
	a.signer, err = ghinstallation.NewAppsTransport(
		&transport{next: a.network, delay: options.RetryDelay, repeatWrites: true}, options.AppID, options.PrivateKey)
	if err != nil {
		return nil, errBadKey
	}
	a.signer.BaseURL = options.Host.API
	a.api = newAPI(options.Host, options.UserAgent, a.signer)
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

func newAPI(host Host, userAgent string, transport http.RoundTripper) *gh.Client {
	api := gh.NewClient(&http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: stayOnHost})
	api.BaseURL, _ = url.Parse(host.API + "/") // ParseHost made it
	api.UserAgent = cmp.Or(userAgent, "dibs")
	return api
}

// stayOnHost follows a renamed repository's redirect, but takes no credential elsewhere.
func stayOnHost(request *http.Request, via []*http.Request) error {
	if first := via[0].URL; len(via) > 3 || request.URL.Host != first.Host || request.URL.Scheme != first.Scheme {
		return http.ErrUseLastResponse
	}
	return nil
}

// pages gathers every page of a list.
func pages[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var items []T
	for options := (gh.ListOptions{PerPage: pageSize}); ; {
		page, response, err := list(options)
		if err != nil {
			return nil, err
		}
		items = append(items, page...)
		if options.Page = response.NextPage; options.Page == 0 {
			return items, nil
		}
	}
}

// Installation is the App on one account.
type Installation struct {
	ID        int64
	Account   string
	Suspended bool
}

// Installations lists the ids of the App's installations.
func (a *App) Installations(ctx context.Context) ([]int64, error) {
	listed, err := pages(func(options gh.ListOptions) ([]*gh.Installation, *gh.Response, error) {
		return a.api.Apps.ListInstallations(ctx, &options)
	})
	if IsUnauthorized(err) {
		return nil, fmt.Errorf("GitHub refused the App's id or private key, or this machine's clock is wrong: %w", err)
	}
	ids := make([]int64, len(listed))
	for i, installation := range listed {
		ids[i] = installation.GetID()
	}
	return ids, err
}

// Installation returns one.
func (a *App) Installation(ctx context.Context, id int64) (Installation, error) {
	found, _, err := a.api.Apps.GetInstallation(ctx, id)
	if err != nil {
		return Installation{}, err
	}
	return Installation{ID: id, Account: found.GetAccount().GetLogin(), Suspended: found.SuspendedAt != nil}, nil
}

// Delivery is one try of GitHub's to deliver a webhook.
type Delivery struct {
	ID                  int64
	GUID, Event, Action string
}

// FailedDeliveries lists the deliveries since a time that got no 2xx, newest first.
func (a *App) FailedDeliveries(ctx context.Context, since time.Time) ([]Delivery, error) {
	var failed []Delivery
	options := &gh.ListCursorOptions{PerPage: pageSize}
	for range maxDeliveryPages {
		page, response, err := a.api.Apps.ListHookDeliveries(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, delivery := range page {
			if delivery.GetDeliveredAt().Before(since) {
				return failed, nil
			}
			if delivery.GetStatusCode()/100 != 2 {
				failed = append(failed, Delivery{delivery.GetID(), delivery.GetGUID(), delivery.GetEvent(), delivery.GetAction()})
			}
		}
		if options.Cursor = response.Cursor; options.Cursor == "" {
			break
		}
	}
	return failed, nil
}

// Redeliver asks GitHub to send a webhook again.
func (a *App) Redeliver(ctx context.Context, id int64) error {
	_, _, err := a.api.Apps.RedeliverHookDelivery(ctx, id)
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

// ConvertManifest ends the manifest flow. It returns the new App's credentials and its page.
func ConvertManifest(ctx context.Context, host Host, code string) (Credentials, string, error) {
	app, _, err := newAPI(host, "", newNetwork(nil)).Apps.CompleteAppManifest(ctx, url.PathEscape(code))
	if err != nil {
		// The error quotes the address, and until it is used the code in there is worth the App's key.
		if status := status(err); status != 0 {
			return Credentials{}, "", fmt.Errorf("GitHub answered %d to the request for the App's credentials", status)
		}
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		return Credentials{}, "", fmt.Errorf("ask GitHub for the App's credentials: %w", err)
	}
	return Credentials{
		AppID: app.GetID(), PrivateKey: app.GetPEM(), WebhookSecret: app.GetWebhookSecret(),
		ClientID: app.GetClientID(), ClientSecret: app.GetClientSecret(),
	}, app.GetHTMLURL(), nil
}
