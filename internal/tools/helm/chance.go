package helm

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	hex     = digits + "abcdef"
)

// chance replaces the template functions whose results vary. They give the same sequence on each run,
// and the two variants differ in every character.
type chance struct {
	// seed keeps two releases of one owner from drawing the same names.
	seed    uint32
	variant int
	calls   int
	given   map[string]bool
}

// certificate has the fields of Sprig's. Real keys take up to seconds to make, and no id depends on them.
type certificate struct{ Cert, Key string }

func (c *chance) funcs() map[string]any {
	from := func(alphabet string) func(int) string {
		return func(length int) string { return c.text(alphabet, length) }
	}
	funcs := map[string]any{
		"randAlpha":    from(letters),
		"randAlphaNum": from(letters + digits),
		"randAscii":    from(letters + digits),
		"randNumeric":  from(digits),
		"randBytes":    func(length int) string { return base64.StdEncoding.EncodeToString([]byte(c.text(letters, length))) },
		"randInt":      c.between,
		"shuffle":      c.shuffle,
		"uuidv4": func() string {
			t := c.text(hex, 30)
			return t[:8] + "-" + t[8:12] + "-4" + t[12:15] + "-8" + t[15:18] + "-" + t[18:]
		},
		"now":             c.now,
		"ago":             func(any) string { c.calls++; return (time.Duration(c.variant+1) * time.Hour).String() },
		"bcrypt":          func(string) string { return c.hash() },
		"htpasswd":        func(user, _ string) string { return user + ":" + c.hash() },
		"genPrivateKey":   func(kind string) string { return c.pem(strings.ToUpper(kind) + " PRIVATE KEY") },
		"encryptAES":      c.encrypt,
		"buildCustomCert": customCertificate,
		"date":            func(layout string, date any) string { return c.time(date).Format(layout) },
		"htmlDate":        func(date any) string { return c.time(date).Format(time.DateOnly) },
		// Sprig's return these in map order.
		"keys":   sortedKeys,
		"values": sortedValues,
	}
	for _, name := range []string{
		"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	} {
		funcs[name] = func(...any) certificate { return certificate{c.pem("CERTIFICATE"), c.pem("RSA PRIVATE KEY")} }
	}
	return funcs
}

func (c *chance) next() *rand.Rand {
	c.calls++
	return rand.New(rand.NewPCG(uint64(c.calls), uint64(c.seed)))
}

// text returns random text that differs, even ignoring case, from what earlier calls gave, until such texts run out.
func (c *chance) text(alphabet string, length int) string {
	const tries = 100

	random, text := c.next(), make([]byte, max(length, 0))
	for range tries {
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		if folded := strings.ToLower(string(text)); !c.given[folded] {
			c.given[folded] = true
			break
		}
	}
	for i, char := range text {
		text[i] = alphabet[(strings.IndexByte(alphabet, char)+c.variant)%len(alphabet)]
	}
	return string(text)
}

func (c *chance) between(low, high int) (int, error) {
	if high-low <= 0 {
		return 0, fmt.Errorf("there is no number from %d up to %d", low, high)
	}
	c.calls++
	return low + (int(c.seed>>2)+c.calls+c.variant)%(high-low), nil
}

func (c *chance) shuffle(text string) string {
	chars := []rune(text)
	c.next().Shuffle(len(chars), func(i, j int) { chars[i], chars[j] = chars[j], chars[i] })
	turn := min(c.variant, len(chars))
	return string(chars[turn:]) + string(chars[:turn])
}

func (c *chance) now() time.Time {
	c.calls++
	if c.variant == 0 {
		return time.Date(2030, time.January, 2, 3, 4, 5, 6, time.UTC)
	}
	return time.Date(2041, time.November, 23, 14, 25, 36, 47, time.UTC)
}

// time reads a date as Sprig does: what is no date means now.
func (c *chance) time(date any) time.Time {
	switch date := date.(type) {
	case time.Time:
		return date.UTC()
	case *time.Time:
		return date.UTC()
	case int64:
		return time.Unix(date, 0).UTC()
	case int:
		return time.Unix(int64(date), 0).UTC()
	}
	return c.now()
}

// encrypt gives what Sprig's decryptAES takes, with an initialisation vector that repeats.
func (c *chance) encrypt(password, text string) (string, error) {
	key := make([]byte, 32)
	copy(key, password)
	block, err := aes.NewCipher(key)
	if err != nil || text == "" {
		return "", err
	}
	padding := aes.BlockSize - len(text)%aes.BlockSize
	sealed := []byte(c.text(letters, aes.BlockSize) + text + strings.Repeat(string(rune(padding)), padding))
	cipher.NewCBCEncrypter(block, sealed[:aes.BlockSize]).CryptBlocks(sealed[aes.BlockSize:], sealed[aes.BlockSize:])
	return base64.StdEncoding.EncodeToString(sealed), nil
}

// customCertificate does not parse its input, which may be one of the made-up certificates.
func customCertificate(cert, key string) (certificate, error) {
	certText, certErr := base64.StdEncoding.DecodeString(cert)
	keyText, keyErr := base64.StdEncoding.DecodeString(key)
	return certificate{string(certText), string(keyText)}, cmp.Or(certErr, keyErr)
}

func (c *chance) hash() string { return "$2a$10$" + c.text(letters+digits, 53) }

func (c *chance) pem(kind string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(c.text(letters, 96))}))
}

func sortedKeys(tables ...map[string]any) []string {
	keys := []string{}
	for _, fields := range tables {
		keys = append(keys, slices.Sorted(maps.Keys(fields))...)
	}
	return keys
}

func sortedValues(fields map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(fields) {
		values = append(values, fields[key])
	}
	return values
}

// placeholder stands for an unknown namespace. It is as long as "default", so that it causes no truncation of its own.
func placeholder(variant int) string { return [...]string{"qzx0nsa", "wvy1mtb"}[variant] }

// markRuntimeNames finds the names that depend on chance, the time or an unknown namespace.
// A template may hash or cut those, so the sure test is to render again with others.
func (r *release) markRuntimeNames(objects []*object, first *run) {
	unknown := r.job.Namespace == ""
	doubt := first.calls > 0 || unknown && slices.ContainsFunc(objects, (*object).mayNameNamespace)
	var again []model.ID
	if doubt {
		again = r.otherIDs()
	}
	for i, o := range objects {
		if unknown {
			clearNamespace(o.Body, placeholder(0))
			dropRoutes(o.Body, placeholder(0))
		}
		id := manifest.ID(o.Body)
		same := again == nil
		if len(again) == len(objects) {
			same = again[i] == id
		} else if !same {
			same = slices.Contains(again, id)
		}
		if !same || unknown && strings.Contains(id.String(), placeholder(0)) || r.job.Guessed && unfinished(id) {
			o.Traits |= model.RuntimeName
		}
	}
}

// unfinished reports whether an id shows a hole where the chart expects its user's value.
func unfinished(id model.ID) bool {
	return slices.ContainsFunc([]string{id.Name, id.Namespace}, func(part string) bool {
		return strings.Trim(part, "-.") != part || strings.Contains(part, "<nil>")
	})
}

func (o *object) mayNameNamespace() bool {
	return o.head == nil || o.head.nameInputs == nil || o.head.nameInputs.namespace ||
		strings.Contains(manifest.String(o.Body, "metadata", "name"), placeholder(0)[:2])
}

// otherIDs returns the ids of a second render, or nil if it fails.
func (r *release) otherIDs() []model.ID {
	// What fails only with other stand-ins is no failure of the chart.
	defer func(failure error) { r.failure = failure }(r.failure)
	second, err := r.execute(1)
	if err != nil {
		return nil
	}
	objects, _, err := r.objects(second.texts)
	if err != nil {
		return nil
	}
	ids := []model.ID{}
	for _, o := range objects {
		clearNamespace(manifest.Map(o.Body, "metadata"), placeholder(1))
		ids = append(ids, manifest.ID(o.Body))
	}
	return ids
}

// clearNamespace empties each field that gives the placeholder as a namespace: the object's own, and those it refers to.
// The field stays, because Tanka fills in only a namespace that is absent.
func clearNamespace(value any, placeholder string) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if field == placeholder && (key == "namespace" || strings.HasSuffix(key, "Namespace")) {
				value[key] = ""
			}
			clearNamespace(field, placeholder)
		}
	case []any:
		for _, item := range value {
			clearNamespace(item, placeholder)
		}
	}
}

// dropRoutes removes an Ingress's hosts and paths that hold the placeholder, so that two charts never meet through it.
func dropRoutes(body map[string]any, placeholder string) {
	if body["kind"] != "Ingress" {
		return
	}
	drop := func(parent map[string]any, list, field string) {
		if items, ok := parent[list].([]any); ok {
			holdsPlaceholder := func(item any) bool { return strings.Contains(manifest.String(item, field), placeholder) }
			parent[list] = slices.DeleteFunc(items, holdsPlaceholder)
		}
	}
	drop(manifest.Map(body, "spec"), "rules", "host")
	for _, rule := range manifest.List(body, "spec", "rules") {
		drop(manifest.Map(rule, "http"), "paths", "path")
	}
}
