package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/words"
)

// accumulate runs one kustomization on a set, in kustomize's order. The set is empty unless it is a component.
func (b *build) accumulate(f *folder, objects *set) {
	if f.broken {
		// kustomize would never look for this folder's parts, so one that is not at hand excuses nothing.
		defer func(partial bool) { b.partial = partial }(b.partial)
	}
	for i, entry := range f.spec.Resources {
		if f.parent == nil && b.job.DocsAs != "" && entry == b.job.DocsAs {
			continue
		}
		at := f.entryAt("resources", "bases", i)
		b.attempt(at, func() error { return b.addIntendedResource(f, entry, at, objects) })
	}
	b.configure(f, objects)
	b.generate(f, objects)
	b.findTwins(objects)
	b.addComponents(f, objects, f.spec.Components, func(i int) model.Location { return f.at("components", i) })
	b.addComponents(f, objects, f.addedComponents, func(int) model.Location { return model.Location{} })
	b.transform(f, objects)
	b.declareVars(f, objects)
	f.doubt.mark(objects.list...)
}

// addIntendedResource adds a resource. If its path is misspelt, the build fails, but what was meant still claims.
func (b *build) addIntendedResource(f *folder, entry string, at model.Location, objects *set) error {
	err := b.addResource(f, entry, at, objects)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	intended := f.intendedEntry(entry)
	if intended == "" {
		return err
	}
	b.record(fmt.Errorf("%w, but %s does", err, intended), at, false)
	return b.addResource(f, intended, at, objects)
}

// addResource adds the file, folder or URL that an entry names. Of a broken file, it adds what can be read.
func (b *build) addResource(f *folder, entry string, at model.Location, objects *set) error {
	added := &set{}
	err := b.readResource(f, entry, at, added)
	if errors.Is(err, errNoFile) {
		var base *folder
		if base, err = b.enter(f, entry, at, false); err == nil {
			b.accumulateBase(base, added)
		}
	}
	for _, o := range added.list {
		o.also = append(o.also, at)
	}
	objects.list, objects.vars = append(objects.list, added.list...), append(objects.vars, added.vars...)
	objects.unread = append(objects.unread, added.unread...)
	return cmp.Or(err, objects.addSpecs(added.specs))
}

var errNoFile = errors.New("the entry names a folder or a repository")

// readResource reads an entry as a file, which kustomize tries first.
func (b *build) readResource(f *folder, entry string, at model.Location, into *set) error {
	repository, remote := parseGitURL(entry)
	if remote && git.IsHTTP(entry) && repository.certain {
		return errNoFile
	}
	if name, err := f.resolve(entry); err == nil && !git.IsHTTP(entry) && f.fs.Stat(name) == vfs.Dir {
		return errNoFile
	}
	if err := b.count(0); err != nil {
		return err
	}
	file, err := f.open(entry, at)
	var objects []*object
	if err == nil {
		objects, err = file.objects()
	}
	_, isUnavailable := errors.AsType[*vfs.UnavailableError](err)
	switch {
	case err == nil:
	case remote && (errors.Is(err, fs.ErrNotExist) || git.IsHTTP(entry) && !namesManifest(entry)):
		return errNoFile
	case git.IsHTTP(entry) && !isUnavailable:
		return tool.Unavailable("Check the address, or commit the file", "the download holds no manifests: %v", err)
	case file == nil:
		return err
	default:
		objects, into.unread = append(objects, file.remains...), append(into.unread, file.text)
	}
	into.list = objects
	return cmp.Or(err, b.count(len(objects)))
}

// count keeps the objects of a build within their limit. Kustomizations count too, as bases that each include the
// next one twice can multiply without yielding any.
func (b *build) count(objects int) error {
	limit := b.fs.Limits().Objects
	b.loaded += int64(objects)
	if b.loaded > limit.Max {
		return limit.Exceeded()
	}
	return nil
}

// enter opens the kustomization in a folder or a repository.
func (b *build) enter(f *folder, entry string, at model.Location, component bool) (*folder, error) {
	if err := b.count(1); err != nil {
		return nil, err
	}
	next, err := f.child(entry, at)
	if err != nil {
		return nil, err
	}
	if err := next.cycle(); err != nil {
		return nil, err
	}
	if next.fs.Stat(next.dir) != vfs.Dir {
		if _, err := next.readPath(next.dir); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%s is a file, but a folder is needed here", next.dir)
	}
	if err := b.load(next, at); err != nil {
		if component && next.file != "" { // It is there, and may hold anything.
			f.doubt = doubtID
		}
		return nil, err
	}
	switch {
	case next.spec.Kind == types.ComponentKind && !component:
		err = fmt.Errorf("%s is a Component, so it belongs under components", next.dir)
	case next.spec.Kind == types.KustomizationKind && component:
		err = fmt.Errorf("%s is not a Component, so it belongs under resources", next.dir)
	default:
		return next, nil
	}
	// Either the kind or the list is wrong, so there is no telling which objects it was meant for.
	f.doubt = max(f.doubt, next.doubtIfLost())
	return nil, err
}

func (f *folder) child(entry string, at model.Location) (*folder, error) {
	repository, remote := parseGitURL(entry)
	if !remote {
		if entry == "" {
			return nil, errors.New("the entry is empty")
		}
		dir, err := f.resolve(entry)
		if err != nil {
			return nil, err
		}
		return newFolder(f.fs, dir, f), nil
	}
	if repository.local {
		return nil, tool.Unavailable("Name it by a URL that others can reach", "%s is a local repository, which dibs does not read", entry)
	}
	tree, err := f.fs.Remote(vfs.Remote{Kind: vfs.Git, URL: repository.url, Ref: repository.ref}, at)
	if err != nil {
		return nil, err
	}
	next := newFolder(tree, path.Clean(repository.dir), f)
	next.origin = repository.url + "?" + repository.ref
	return next, nil
}

// addComponents runs sibling components on a set, and reports those whose order decides a field.
func (b *build) addComponents(f *folder, objects *set, entries []string, line func(int) model.Location) {
	siblings := b.openContest(f, len(entries))
	for i, entry := range entries {
		at := line(i)
		b.attempt(at, func() error {
			component, err := b.enter(f, entry, at, true)
			if err != nil {
				doubtContent.mark(objects.list...)
				return err
			}
			siblings.begin(&rival{label: "component " + entry, entry: at}, objects)
			objects.shaping(func() { b.accumulate(component, objects) }, at)
			return nil
		})
	}
	b.closeContest(siblings, objects)
}

// intendedEntry returns the path that a missing resource is one slip from, or "".
// A path that the kustomization already lists is never suggested.
func (f *folder) intendedEntry(entry string) string {
	if _, err := f.resolve(entry); err != nil || git.IsHTTP(entry) {
		return ""
	}
	segments := strings.Split(path.Clean(entry), "/")
	dir := f.dir
	for i, segment := range segments {
		if f.fs.Probe(path.Join(dir, segment)) != vfs.Missing {
			dir = path.Join(dir, segment)
			continue
		}
		segments[i] = words.Meant(segment, f.namesLike(dir, segment))
		intended := path.Join(segments...)
		isListed := slices.ContainsFunc(f.spec.Resources, func(other string) bool { return path.Clean(other) == intended })
		if segments[i] == "" || isListed || f.fs.Probe(path.Join(f.dir, intended)) == vfs.Missing {
			return ""
		}
		return intended
	}
	return ""
}

// namesLike lists the names in a folder that a slip could turn into the given one.
// Another number, or another letter that stands alone as in "zone-a", makes another name.
func (f *folder) namesLike(dir, name string) (names []string) {
	entries, _ := f.fs.ReadDir(dir)
	for _, entry := range entries {
		if slices.Equal(counters(entry.Name), counters(name)) {
			names = append(names, entry.Name)
		}
	}
	return names
}

// counters returns the words of a name that tell it from its siblings in a series.
func counters(name string) []string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.DeleteFunc(words, func(word string) bool { return len(word) > 1 && !strings.ContainsFunc(word, unicode.IsDigit) })
}

// twins are two objects that had one id at a point where kustomize refuses that.
type twins struct{ first, second *object }

// findTwins notes the objects of a set that kustomize would not hold together. A pair may be noted again.
func (b *build) findTwins(objects *set) {
	type key struct {
		gvk             resid.Gvk
		namespace, name string
	}
	seen := make(map[key]*object, len(objects.list))
	for _, o := range objects.list {
		id := o.res.CurId()
		k := key{id.Gvk, id.EffectiveNamespace(), id.Name}
		if first := seen[k]; first != nil {
			b.twins = append(b.twins, twins{first, o})
		} else {
			seen[k] = o
		}
	}
}

// areTwins reports whether the objects share their current id.
func areTwins(objects []*object) bool {
	return !slices.ContainsFunc(objects, func(o *object) bool { return !o.res.CurId().Equals(objects[0].res.CurId()) })
}

// settleTwins makes sure that kustomize's refusal shows: as one id listed twice, or else as an error.
func (b *build) settleTwins(objects *set) error {
	b.findTwins(objects)
	if len(b.twins) == 0 {
		return nil
	}
	kept := seq.Set(objects.list)
	var hidden []twins
	for _, pair := range b.twins {
		if !kept[pair.first] || !kept[pair.second] || !areTwins([]*object{pair.first, pair.second}) {
			hidden = append(hidden, pair)
			continue
		}
		pair.first.traits, pair.second.traits = pair.first.traits|model.Refused, pair.second.traits|model.Refused
		// To kustomize, no namespace and "default" are the same.
		if namespace := cmp.Or(pair.first.res.GetNamespace(), pair.second.res.GetNamespace()); namespace != "" {
			if err := cmp.Or(pair.first.res.SetNamespace(namespace), pair.second.res.SetNamespace(namespace)); err != nil {
				return err
			}
		}
	}
	if len(hidden) < len(b.twins) {
		return nil
	}
	pair := hidden[0]
	return tool.ErrorAt(pair.second.at, "kustomize refuses this object, because the one at %s has the same kind and name", pair.first.at)
}
