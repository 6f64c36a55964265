package access

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/oauth2"

	"github.com/dibs/dibs/app/internal/store"
)

// The routes of signing in and out.
const (
	StartPath    = "/auth/sign-in"
	CallbackPath = "/auth/callback"
	EndPath      = "/auth/sign-out"
)

const (
	// attemptCookie is followed by the state, so that each tab has its own.
	attemptCookie = "dibs-sign-in-"
	// maxAttemptBytes bounds a browser's attempts together, since proxies refuse long headers.
	maxAttemptBytes = 4000
	attemptLife     = 10 * time.Minute
	// maxBack keeps the attempt's cookie within what browsers store.
	maxBack = 1000
)

// SignInURL returns the link that signs in and goes on to a path, or "" if nobody can.
// It leads to the public address, because only a cookie of that host comes back with the callback.
func (g *Gate) SignInURL(back string) string {
	if g.ready() != nil {
		return ""
	}
	return g.PublicURL + StartPath + "?" + url.Values{"back": {back}}.Encode()
}

func (g *Gate) oauth() *oauth2.Config {
	base := g.Host.Web + "/login/oauth/"
	endpoint := oauth2.Endpoint{AuthURL: base + "authorize", TokenURL: base + "access_token", AuthStyle: oauth2.AuthStyleInParams}
	return &oauth2.Config{ClientID: g.ClientID, ClientSecret: g.ClientSecret, RedirectURL: g.PublicURL + CallbackPath, Endpoint: endpoint}
}

// Start sends the person to GitHub. The state and the PKCE verifier wait in a cookie, so any replica can finish.
func (g *Gate) Start(w http.ResponseWriter, r *http.Request) error {
	if err := g.ready(); err != nil {
		return err
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	attempt := url.Values{"state": {state}, "verifier": {verifier}, "back": {localPath(r.URL.Query().Get("back"))}}
	g.dropOldAttempts(w, r, maxAttemptBytes-len(attempt.Encode()))
	g.setCookie(w, attemptCookie+state, attempt.Encode(), attemptLife)
	http.Redirect(w, r, g.oauth().AuthCodeURL(state, oauth2.S256ChallengeOption(verifier)), http.StatusFound)
	return nil
}

// dropOldAttempts keeps the latest that fit into some bytes. Browsers send the oldest cookie first.
func (g *Gate) dropOldAttempts(w http.ResponseWriter, r *http.Request, room int) {
	for _, cookie := range slices.Backward(r.Cookies()) {
		state, isAttempt := strings.CutPrefix(cookie.Name, g.cookieName(attemptCookie))
		if !isAttempt {
			continue
		}
		room -= len(cookie.Name) + len(cookie.Value)
		if room < 0 {
			g.setCookie(w, attemptCookie+state, "", 0)
		}
	}
}

// attemptOf returns the attempt that a callback belongs to, or nil if this browser began no such one.
func (g *Gate) attemptOf(r *http.Request) url.Values {
	state := r.URL.Query().Get("state")
	attempt, _ := url.ParseQuery(g.cookie(r, attemptCookie+state))
	if state == "" || subtle.ConstantTimeCompare([]byte(state), []byte(attempt.Get("state"))) != 1 {
		return nil
	}
	return attempt
}

// Asked returns the page that a request is for. On the way back from GitHub, that is where the sign-in began.
func (g *Gate) Asked(r *http.Request) string {
	if strings.HasPrefix(r.URL.Path, "/auth/") {
		return localPath(g.attemptOf(r).Get("back"))
	}
	return r.URL.RequestURI()
}

// Finish takes the person back from GitHub, and starts their session.
func (g *Gate) Finish(w http.ResponseWriter, r *http.Request) error {
	if err := g.ready(); err != nil {
		return err
	}
	query, attempt := r.URL.Query(), g.attemptOf(r)
	if attempt == nil {
		return notSignedIn("it took too long, has been used already, or was started in another browser. It needs cookies", nil)
	}
	g.setCookie(w, attemptCookie+attempt.Get("state"), "", 0)
	if query.Get("error") == "access_denied" {
		return notSignedIn("the sign-in was declined on GitHub. dibs asks only who you are and which repositories you can see", nil)
	}
	if query.Has("error") {
		return notSignedIn("GitHub refused the sign-in. The server's log has its reason", errors.New("GitHub says "+query.Get("error")))
	}
	ctx := context.WithValue(r.Context(), oauth2.HTTPClient, g.GitHub.HTTPClient())
	token, err := g.oauth().Exchange(ctx, query.Get("code"), oauth2.VerifierOption(attempt.Get("verifier")))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.ErrorCode != "" {
		return notSignedIn("GitHub refused the sign-in. If that happens again, the operator should check the client ID and secret", err)
	} else if err != nil {
		return noAnswer(err)
	}
	if err := g.startSession(w, r, token); err != nil {
		return err
	}
	http.Redirect(w, r, g.PublicURL+localPath(attempt.Get("back")), http.StatusSeeOther)
	return nil
}

func notSignedIn(advice string, cause error) *Refusal {
	return &Refusal{http.StatusBadRequest, "That sign-in did not finish", advice, cause}
}

// localPath returns "/" for anything that a browser might take for another site.
func localPath(path string) string {
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || len(path) > maxBack ||
		strings.ContainsFunc(path, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return "/"
	}
	return path
}

const (
	sessionCookie = "dibs-session"
	// SessionLife is that of GitHub's user tokens. It holds too for an App whose tokens never expire.
	SessionLife = 8 * time.Hour
)

// secret is a session's cookie. The database has only its digest, and the token sealed with a key made from it.
type secret string

func (s secret) id() string {
	sum := sha256.Sum256([]byte("id " + s))
	return hex.EncodeToString(sum[:])
}

// seal cannot fail, because a digest has the length of an AES key.
func (s secret) seal() cipher.AEAD {
	key := sha256.Sum256([]byte("key " + s))
	block, _ := aes.NewCipher(key[:])
	seal, _ := cipher.NewGCMWithRandomNonce(block)
	return seal
}

func (g *Gate) startSession(w http.ResponseWriter, r *http.Request, token *oauth2.Token) error {
	s, now := secret(rand.Text()), g.Now()
	sealed := s.seal().Seal(nil, nil, []byte(token.AccessToken), nil)
	if err := g.Store.AddSession(r.Context(), s.id(), sealed, now, now.Add(SessionLife)); err != nil {
		return err
	}
	g.setCookie(w, sessionCookie, string(s), SessionLife)
	return nil
}

// sessionToken returns store.ErrNotFound if the request has no session, or one that has ended.
func (g *Gate) sessionToken(r *http.Request) (string, error) {
	s := secret(g.cookie(r, sessionCookie))
	if s == "" {
		return "", store.ErrNotFound
	}
	sealed, err := g.Store.Session(r.Context(), s.id(), g.Now())
	if err != nil {
		return "", err
	}
	token, err := s.seal().Open(nil, nil, sealed, nil)
	return string(token), err
}

// HasSession reports whether there is anything to sign out of. It asks neither GitHub nor the database, which may be down.
func (g *Gate) HasSession(r *http.Request) bool { return g.cookie(r, sessionCookie) != "" }

// End signs out, on every replica.
func (g *Gate) End(w http.ResponseWriter, r *http.Request) error {
	if err := g.Store.DeleteSession(r.Context(), secret(g.cookie(r, sessionCookie)).id()); err != nil {
		return err
	}
	g.setCookie(w, sessionCookie, "", 0)
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}

func (g *Gate) secure() bool { return strings.HasPrefix(g.PublicURL, "https:") }

// cookieName has the prefix with which browsers let no other host of the domain set the cookie.
func (g *Gate) cookieName(name string) string {
	if g.secure() {
		return "__Host-" + name
	}
	return name
}

func (g *Gate) cookie(r *http.Request, name string) string {
	if cookie, err := r.Cookie(g.cookieName(name)); err == nil {
		return cookie.Value
	}
	return ""
}

// setCookie sets a cookie, or removes it if its lifetime is zero.
func (g *Gate) setCookie(w http.ResponseWriter, name, value string, life time.Duration) {
	cookie := &http.Cookie{
		Name: g.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		Secure: g.secure(), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if life == 0 {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}
