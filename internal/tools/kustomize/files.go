package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"sigs.k8s.io/kustomize/api/ifc"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// missingError names a file that Git does not hold.
type missingError string

func (e missingError) Error() string { return string(e) + " does not exist" }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

var errTextForPath = errors.New("the entry must be the path of a file, but holds YAML or JSON")

// isText tells a patch or a manifest, which may be a Secret's, from the path that should stand in its place.
func isText(entry string) bool {
	return strings.Contains(strings.TrimSpace(entry), "\n") || strings.Contains(entry, ": ") || strings.Contains(entry, `":`)
}

// resolve returns the path in the tree that an entry names.
func (f *folder) resolve(entry string) (string, error) {
	if isText(entry) {
		return "", errTextForPath
	}
	entry = login.Strip(entry) // An address that kustomize cannot fetch is taken for a path.
	name := path.Join(f.dir, entry)
	if path.IsAbs(entry) || name == ".." || strings.HasPrefix(name, "../") {
		return "", tool.Unavailable("Commit it here, or name it by its Git URL", "%s lies outside the repository", entry)
	}
	return name, nil
}

func (f *folder) readPath(name string) ([]byte, error) {
	if f.hidden != nil && f.hidden(name) {
		return nil, missingError(name)
	}
	content, err := f.fs.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingError(name)
	}
	return content, err
}

// read returns the bytes of the path or URL that the line at names, and where they are.
func (f *folder) read(entry string, at model.Location) (tree *vfs.FS, name string, content []byte, err error) {
	if git.IsHTTP(entry) {
		if tree, err = f.fs.Remote(vfs.Remote{Kind: vfs.Download, URL: entry}, at); err == nil {
			content, err = tree.ReadFile(vfs.DownloadName)
		}
		return tree, vfs.DownloadName, content, err
	}
	if name, err = f.resolve(entry); err == nil {
		content, err = f.readPath(name)
	}
	if errors.Is(err, fs.ErrNotExist) && f.fs.Stat(name) == vfs.Missing && gitIgnores(f.fs, name) {
		err = tool.Unavailable("Commit the file, unless your pipeline writes it",
			"%s is not in Git: a .gitignore excludes it", name)
	}
	return f.fs, name, content, err
}

// gitIgnores reports whether a .gitignore on the way to a file matches it.
func gitIgnores(tree *vfs.FS, name string) bool {
	var patterns []gitignore.Pattern
	segments := strings.Split(name, "/")
	for depth := range segments {
		dir := path.Join(segments[:depth]...)
		if depth > 0 && tree.Probe(dir) != vfs.Dir {
			break
		}
		content, _ := tree.ReadFile(path.Join(dir, ".gitignore"))
		patterns = append(patterns, sourceignore.ReadPatterns(bytes.NewReader(content), segments[:depth])...)
	}
	return gitignore.NewMatcher(patterns).Match(segments, false)
}

// open is read for YAML and JSON.
func (f *folder) open(entry string, at model.Location) (*source, error) {
	tree, name, content, err := f.read(entry, at)
	if err != nil {
		return nil, err
	}
	file, err := newSource(tree, name, content)
	if err == nil && git.IsHTTP(entry) {
		file.name, _, _ = strings.Cut(entry, "?")
	}
	return file, err
}

// loader gives kustomize's plugins the files of a folder, and nothing else.
type loader struct {
	folder *folder
	at     model.Location
	// raw keeps the bytes as they are, for files whose content is hashed.
	raw bool
	// files lists what was read, and texts what was read as YAML.
	files []model.Location
	texts [][]byte
	// err is the last failure, which plugins would bury in their own words.
	err error
}

func (l *loader) Load(entry string) ([]byte, error) {
	if l.raw {
		tree, name, content, err := l.folder.read(entry, l.at)
		l.err = err
		if err == nil {
			l.files = append(l.files, tree.At(name, 1))
		}
		return content, err
	}
	file, err := l.folder.open(entry, l.at)
	l.err = err
	if err != nil {
		return nil, err
	}
	l.files, l.texts = append(l.files, file.at(1)), append(l.texts, file.text)
	return file.text, nil
}

// explain prefers the loader's own error to a plugin's account of it.
func (l *loader) explain(err error) error {
	if err != nil && l.err != nil {
		return l.err
	}
	return err
}

func (l *loader) Root() string { return path.Join("/", l.folder.dir) }
func (*loader) Repo() string   { return "" }
func (*loader) Cleanup() error { return nil }

func (*loader) New(string) (ifc.Loader, error) {
	return nil, errors.New("a plugin cannot open another kustomization")
}

// gitURL is a remote base.
type gitURL struct {
	url, ref, dir string
	// local is set for file://.
	local bool
	// certain is set if the address cannot be that of a single file.
	certain bool
}

var (
	gitAddress = lazy.Regexp(`(?is)^(?:git::)?((?:ssh|https?|file)://)?([a-z][a-z0-9-]*@)?(.*)$`)
	gitHubHost = lazy.Regexp(`(?i)^github\.com[/:]`)
	gitHubFile = lazy.Regexp(`^(releases|raw|blob|archive)/`)
)

func namesManifest(address string) bool {
	address, _, _ = strings.Cut(address, "?")
	return manifest.HasExtension(address)
}

// parseGitURL reads each form of address that kustomize takes for a repository.
func parseGitURL(entry string) (gitURL, bool) {
	if !strings.ContainsAny(entry, ":@") && !gitHubHost().MatchString(entry) {
		return gitURL{}, false
	}
	address, query, _ := strings.Cut(entry, "?")
	parts := gitAddress().FindStringSubmatch(address)
	scheme, user, rest := strings.ToLower(parts[1]), parts[2], parts[3]
	onGitHub := gitHubHost().MatchString(rest)
	if scheme == "file://" {
		return gitURL{local: true}, true
	}
	separators := "/"
	if scheme == "" {
		separators = "/:"
	}
	end := strings.IndexAny(rest, separators)
	if end <= 0 || scheme == "" && user == "" && !onGitHub {
		return gitURL{}, false
	}
	host := scheme + user + rest[:end+1]
	switch {
	case onGitHub && (scheme == "ssh://" || user != ""):
		host = user + "github.com:"
	case onGitHub:
		host = "https://github.com/"
	}
	repository, dir, marked := splitRepository(rest[end+1:])
	dir = path.Clean(strings.TrimLeft(dir, "/"))
	if repository == "" || dir == ".." || strings.HasPrefix(dir, "../") {
		return gitURL{}, false
	}
	values, _ := url.ParseQuery(query)
	certain := marked || values.Has("ref") || onGitHub && !gitHubFile().MatchString(dir)
	return gitURL{
		url: host + repository, ref: cmp.Or(values.Get("ref"), values.Get("version")), dir: dir,
		certain: certain && !namesManifest(address),
	}, true
}

// splitRepository parts a repository's path from the folder in it: at a marker, or else after two segments.
func splitRepository(text string) (repository, dir string, marked bool) {
	if project, rest, found := strings.Cut(text, "_git/"); found {
		name, dir, _ := strings.Cut(rest, "/")
		return project + "_git/" + name, dir, true
	}
	if repository, dir, found := strings.Cut(text, "//"); found {
		return repository, dir, true
	}
	if repository, dir, found := strings.Cut(text, ".git"); found {
		return repository + ".git", dir, true
	}
	owner, rest, found := strings.Cut(text, "/")
	if !found {
		return "", "", false
	}
	name, dir, _ := strings.Cut(rest, "/")
	return owner + "/" + name, dir, false
}
