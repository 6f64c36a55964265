package access

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/dibs/dibs/app/internal/store"
)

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

func (s secret) seal() (cipher.AEAD, error) {
	key := sha256.Sum256([]byte("key " + s))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (g *Gate) startSession(w http.ResponseWriter, r *http.Request, token *oauth2.Token) error {
	s, now := secret(rand.Text()), g.Now()
	seal, err := s.seal()
	if err != nil {
		return err
	}
	if err := g.Store.AddSession(r.Context(), s.id(), seal.Seal(nil, nil, []byte(token.AccessToken), nil), now, now.Add(SessionLife)); err != nil {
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
	seal, err := s.seal()
	if err != nil {
		return "", err
	}
	token, err := seal.Open(nil, nil, sealed, nil)
	return string(token), err
}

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

// setCookie removes the cookie if it is to have no life.
func (g *Gate) setCookie(w http.ResponseWriter, name, value string, life time.Duration) {
	cookie := &http.Cookie{
		Name: g.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()), Secure: g.secure(), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if life == 0 {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}
