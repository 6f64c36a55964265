package search

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/internal/words"
)

// A word that is shorter than Git's shortest hashes is more likely a name, such as "db".
const sureHashDigits, minHashDigits = 4, 3

var (
	validName        = lazy.Regexp(`^[\pL\pN*][\pL\pN*_:@.-]*$`)
	validNamespace   = lazy.Regexp(`^([a-z0-9*-]+|\?)$`)
	validHostAndPath = lazy.Regexp(`^[\w*.-]+(/\S*)?$`)
	validNumber      = lazy.Regexp(`^[0-9*]+$`)
	validText        = lazy.Regexp(`^\S+$`)
	hexDigits        = lazy.Regexp(`^[0-9a-f]+$`)

	// apiVersion matches the start of "apps/v1/Deployment/shop/web", and of a path of the Kubernetes API.
	apiVersion = lazy.Regexp(`^(?:apis?/)?(?:([^/]+)/)?` + versionPattern + `/([^/]+/.+)$`)
	apiPath    = lazy.Regexp(`^namespaces/([^/]+)/([^/]+)/([^/]+)$`)
)

// readPrefixed reads a key or a target, and reports whether the prefix is that of one.
func (q *Query) readPrefixed(prefix class, rest string) bool {
	s := prefix.scheme()
	if s.class == "" || s.Names != nil && !slices.ContainsFunc(s.Names, func(name string) bool { return matches(path.Base(rest), name) }) {
		return false
	}
	if s.OrSelected && strings.Count(rest, "/") == 2 {
		q.readObject(classObject, strings.Split(rest, "/"))
		return true
	}
	whole, noun := string(prefix)+":"+rest, cmp.Or(s.Noun, "the "+string(prefix))
	q.Meaning = noun + " " + code(rest)
	switch s.Form {
	case model.HostAndPath:
		q.readHostAndPath(prefix, rest)
		q.require(validHostAndPath(), rest, "host and path")
	case model.Number:
		q.add(reading{class: prefix, name: rest})
		q.require(validNumber(), rest, noun[strings.LastIndexByte(noun, ' ')+1:])
	case model.Address:
		q.readAddress(prefix, rest)
	case model.Text:
		q.add(reading{class: prefix, name: rest})
		q.guess(reading{class: prefix, name: rest + "/*"})
		q.guess(reading{class: prefix, name: "*/" + rest})
		q.require(validText(), rest, "name")
	case model.ObjectID:
		q.readObject(prefix, strings.Split(rest, "/"))
		q.Meaning = noun + " " + q.Meaning
	default:
		q.readNamespaced(s, rest)
	}
	if !s.isTarget {
		q.Meaning = "the key " + code(whole)
	}
	q.addWhole(whole)
	return true
}

// readAddress reads an IP address in any of its spellings, or a glob.
func (q *Query) readAddress(of class, text string) {
	address, err := netip.ParseAddr(text)
	if err == nil {
		text = address.Unmap().String()
	} else if !isGlob(text) {
		q.doubt("%s is not a valid address", code(text))
	}
	q.add(reading{class: of, name: text})
}

// readNamespaced reads a name that may have a namespace before it.
func (q *Query) readNamespaced(s scheme, text string) {
	r := reading{class: s.class, name: text}
	if namespace, name, found := strings.Cut(text, "/"); found {
		r.namespace, r.name = namespace, name
	}
	q.check(r)
	if s.Joiner != "" && r.namespace != "" {
		q.guess(reading{class: s.class, name: r.name})
		r = reading{class: s.class, name: r.namespace + s.Joiner + r.name}
	}
	q.add(r)
}

// readHostAndPath takes a host without a path for all of that host's paths.
func (q *Query) readHostAndPath(of class, text string) {
	if !strings.Contains(text, "/") {
		q.add(reading{class: of, name: text + "/*"})
		return
	}
	q.add(reading{class: of, name: text})
	// A path of the type Prefix means the same with and without its last slash.
	other, slashed := strings.CutSuffix(text, "/")
	if !slashed {
		other += "/"
	}
	q.guess(reading{class: of, name: other})
}

// readRoutes reads a text that starts with a host as each sort of target that has that form.
func (q *Query) readRoutes(text string) {
	host, _, _ := strings.Cut(text, "/")
	for _, s := range schemes() {
		if s.Form == model.HostAndPath && strings.Contains(host, ".") {
			q.readHostAndPath(s.class, text)
		}
	}
}

// readPath reads one word: a name, an id or a part of one, or a host and path.
func (q *Query) readPath(text, namespace string) {
	q.readRoutes(text)
	for _, s := range schemes() {
		if s.StandsAlone && !isGlob(text) {
			q.add(reading{class: s.class, namespace: namespace, name: text})
		}
	}
	q.addWhole(text)
	q.guessSlashed(text)
	if kind, rest, found := strings.Cut(text, ":"); found && len(readKind(kind, q.kinds).means) > 0 {
		// A Role may be called "node:reader", so this is only one reading of "svc:redis".
		q.readObject(classObject, strings.Split(kind+"/"+rest, "/"))
		if !strings.Contains(text, "/") {
			q.add(reading{class: classNamed, namespace: namespace, name: text})
			return
		}
	}
	parts, kinded := splitID(strings.TrimRight(text, "."+quotes))
	switch {
	case len(parts) == 1:
		q.readName(namespace, parts[0])
		q.guessPair(parts[0])
	case len(parts) == 2 && namespace == "" && !kinded && validNamespace().MatchString(parts[0]):
		kind := readKind(parts[0], q.kinds)
		if kind.isRBAC() { // whose names other kinds could not have
			q.require(validName(), parts[1], "name")
			q.add(reading{class: classNamed, namespace: parts[0], name: parts[1]})
		} else {
			q.readName(parts[0], parts[1])
		}
		q.addObject(reading{class: classObject, kind: kind, name: parts[1]})
		if len(kind.means) > 0 {
			q.Meaning = describe(reading{kind: kind, name: parts[1]})
		} else {
			q.guessKind(parts[0], parts[1])
		}
	default:
		q.readObject(classObject, inNamespace(parts, namespace))
	}
}

// splitID returns the parts of an id, with any API group moved behind its kind. kinded is set if it must have a kind.
func splitID(text string) (parts []string, kinded bool) {
	text = strings.TrimPrefix(text, "/")
	group := ""
	if found := apiVersion().FindStringSubmatch(text); found != nil {
		group, text, kinded = found[1], found[2], true
	}
	parts = strings.Split(apiPath().ReplaceAllString(text, "$2/$1/$3"), "/")
	if len(parts) == 4 && !kinded { // as Argo CD writes it
		group, parts = parts[0], parts[1:]
	}
	if group != "" {
		parts[0] += "." + group
	}
	return parts, kinded
}

// inNamespace puts the namespace of a -n flag between a kind and a name.
func inNamespace(parts []string, namespace string) []string {
	if len(parts) == 2 && namespace != "" {
		return slices.Insert(parts, 1, namespace)
	}
	return parts
}

func (q *Query) readName(namespace, name string) {
	named := reading{class: classNamed, namespace: namespace, name: name}
	q.add(named)
	q.check(named)
	q.Meaning = describe(named)
	for _, s := range schemes() {
		if s.Form == model.Number && namespace == "" && validNumber().MatchString(name) && !isGlob(name) {
			q.add(reading{class: s.class, name: name})
		}
	}
	if namespace == "" && len(name) >= minHashDigits && hexDigits().MatchString(name) {
		q.add(reading{class: classHash, name: name + "*", guess: len(name) < sureHashDigits})
	}
}

// readObject reads a kind, perhaps a namespace, and a name.
func (q *Query) readObject(of class, parts []string) {
	if len(parts) < 2 || len(parts) > 3 {
		q.doubt("it is not a kind, a namespace and a name")
		return
	}
	object := reading{class: of, kind: readKind(parts[0], q.kinds), name: parts[len(parts)-1]}
	if len(parts) == 3 {
		object.namespace = parts[1]
	}
	q.addObject(object)
	q.Meaning = describe(object)
	if !object.kind.known() {
		q.doubt("%s is not a kind that Kubernetes or the searched repositories define", code(parts[0]))
		q.guess(reading{class: of, namespace: object.namespace, name: object.name})
	}
	q.check(object)
}

func (q *Query) addObject(object reading) {
	q.add(object)
	for _, s := range schemes() {
		if s.Object.Kind != "" && object.kind.calls(s.Object) {
			q.guess(reading{class: s.class, name: object.name})
		}
	}
}

// addWhole adds a reading that is compared with a subject's whole text, so that a star matches slashes too.
// It adds none for a kind/namespace/name whose only stars are in the name.
func (q *Query) addWhole(text string) {
	slashes := strings.Count(text, "/")
	inName := slashes == 2 && strings.IndexByte(text, '*') > strings.LastIndexByte(text, '/')
	if !inName && (slashes > 0 || strings.Contains(text, ":")) {
		q.add(reading{class: classWhole, name: text})
	}
}

func (q *Query) check(r reading) {
	if r.namespace != "" {
		q.require(validNamespace(), r.namespace, "namespace")
	}
	q.require(validName(), r.name, "name")
	if strings.ContainsAny(r.name, ":@") && !isGlob(r.name) && !r.kind.isRBAC() {
		q.doubt("%s can only be the name of a role or a binding; if it is one, give its kind", code(r.name))
	}
}

func (q *Query) require(valid *regexp.Regexp, text, what string) {
	switch {
	case text == "":
		q.doubt("it has no %s", what)
	case !valid.MatchString(text):
		q.doubt("%s is not a valid %s", code(text), what)
	}
}

func describe(r reading) string {
	text := "the name " + code(r.name)
	if r.kind != nil && len(r.kind.means) > 0 {
		text = "the " + r.kind.means[0].Kind + " " + code(r.name)
	}
	if r.namespace != "" {
		text += " in the namespace " + code(r.namespace)
	}
	return text
}

// A word that is a valid name may still be meant as something else. Each such meaning is a guess: it leaves a free name
// free, and makes the verdict unsure if a claim fits it.

// joinedPair matches a name and its namespace or cluster, in either order: "redis.shop", "shop:redis", "redis@prod".
var joinedPair = lazy.Regexp(`^([a-z0-9-]+)([.:@])([a-z0-9-]+)$`)

func (q *Query) guess(r reading) {
	r.guess = true
	q.add(r)
}

// guessPair takes a name for two that are joined by something other than a slash.
func (q *Query) guessPair(text string) {
	found := joinedPair().FindStringSubmatch(text)
	if found == nil {
		return
	}
	q.guess(reading{class: classNamed, namespace: found[1], name: found[3]})
	q.guess(reading{class: classNamed, namespace: found[3], name: found[1]})
	if found[2] != "." {
		q.guess(reading{class: classNamed, name: found[1]})
	}
}

// guessSlashed takes a text with a slash for an owner's folder, or for a key or target that lacks its colon.
func (q *Query) guessSlashed(text string) {
	prefix, rest, found := strings.Cut(text, "/")
	if !found || isGlob(text) {
		return
	}
	for _, kind := range tools.Kinds() {
		if t := tools.Of(kind.Name); t.Adopt == nil && t.DeclareFile == nil {
			continue // Its owners are not named for a folder.
		}
		id := string(kind.Name) + ":" + path.Clean(text)
		q.guess(reading{class: classWhole, name: id})
		q.ownerIDs = append(q.ownerIDs, id)
	}
	other := Query{kinds: q.kinds}
	for _, s := range schemes() {
		if s.goesBy(prefix) {
			other.readPrefixed(s.class, rest)
		}
	}
	for _, r := range other.readings {
		q.guess(r)
	}
}

// guessKind takes the first word of "word/name" for a misspelt kind.
func (q *Query) guessKind(word, name string) {
	const shortest = 4 // a shorter word is one typo away from too many kinds
	if len(word) < shortest {
		return
	}
	for _, kind := range slices.Concat(builtIn(), q.kinds) {
		proper := strings.ToLower(kind.Kind)
		resembles := func(known string) bool { return words.Slips(word, known) <= 1 }
		if resembles(proper) || slices.ContainsFunc(kind.Names, resembles) {
			q.guess(reading{class: classObject, kind: readKind(proper, q.kinds), name: name})
		}
	}
}
