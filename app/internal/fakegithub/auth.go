package fakegithub

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const tokenPrefix = "ghs_"

func bearer(r *http.Request) string {
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return token
}

func badCredentials() (int, any) {
	return http.StatusUnauthorized, object{"message": "Bad credentials"}
}

func suspended() (int, any) {
	return http.StatusForbidden, object{"message": "This installation has been suspended"}
}

func (g *GitHub) asApp(next endpoint) endpoint {
	return func(c *call) (int, any) {
		if !g.signedByApp(bearer(c.Request)) {
			return badCredentials()
		}
		return next(c)
	}
}

func (g *GitHub) signedByApp(jwt string) bool {
	parts := strings.Split(jwt, ".")
	if len(parts) != 3 {
		return false
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	var claims struct {
		Iss      string
		Iat, Exp int64
	}
	now := time.Now().Unix()
	return rsa.VerifyPKCS1v15(&g.key.PublicKey, crypto.SHA256, digest[:], signature) == nil && json.Unmarshal(payload, &claims) == nil &&
		claims.Iss == strconv.Itoa(AppID) && claims.Iat <= now && now < claims.Exp && claims.Exp <= now+600
}

func (g *GitHub) issueToken(c *call) (int, any) {
	installation := g.installation(c.number("id"))
	switch {
	case installation == nil:
		return notFound()
	case installation.suspended:
		return suspended()
	}
	token := fmt.Sprintf("%s%d_%s.%s", tokenPrefix, AppID, rand.Text(), rand.Text())
	g.tokens[token] = installation
	return http.StatusCreated, object{"token": token, "expires_at": time.Now().Add(time.Hour)}
}

func (g *GitHub) asInstallation(next endpoint) endpoint {
	return func(c *call) (int, any) {
		switch c.installation = g.tokens[bearer(c.Request)]; {
		case c.installation == nil || c.installation.deleted:
			return badCredentials()
		case c.installation.suspended:
			return suspended()
		}
		return next(c)
	}
}

func (g *GitHub) inRepo(next endpoint) endpoint {
	return g.asInstallation(func(c *call) (int, any) {
		if c.repo = c.installation.repoNamed(c.PathValue("owner"), c.PathValue("repo")); c.repo == nil {
			return notFound()
		}
		return next(c)
	})
}
