package helmfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// refusal is a function's error that quotes no value. Most report a missing value.
type refusal string

func (r refusal) Error() string { return string(r) }

// function returns the template function of a name, or nil.
func (x *execution) function(name string) any {
	e := x.engine
	switch name {
	case "exec", "envExec", "fetchSecretValue", "getHostByName", "now", "ago", "uuidv4", "shuffle", "bcrypt", "htpasswd", "encryptAES",
		"randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes", "randInt", "genPrivateKey", "genCA", "genCAWithKey",
		"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey":
		return func(args ...any) string { return e.lookUp(name + "_" + digest(args...)) }
	case "env", "requiredEnv":
		return e.lookUp
	case "expandenv":
		return func(text string) string { return os.Expand(text, e.lookUp) }
	case "expandSecretRefs":
		return func(values any) any { return values } // A reference is an unknown value already.
	case "eq", "ne", "lt", "le", "gt", "ge", "not", "len", "index", "call", "print", "printf", "println", "html", "js", "urlquery":
		return func(args ...any) (any, error) { return e.builtin(name, args) }
	case "isFile":
		return func(name string) bool { return e.fs.Probe(x.path(name)) == vfs.File }
	case "isDir":
		return func(name string) bool { return e.fs.Probe(x.path(name)) == vfs.Dir }
	case "readFile":
		return x.readFile
	case "readDir":
		return x.readDir
	case "readDirEntries":
		return x.readDirEntries
	case "tpl":
		return x.tpl
	case "include":
		return x.include
	}
	if e.sprig == nil {
		e.sprig = sprig.TxtFuncMap()
		maps.Copy(e.sprig, template.FuncMap{
			"sprigGet": e.sprig["get"], "get": get, "getOrNil": func(keys string, in any) (any, error) { return get(keys, nil, in) },
			"toYaml": toYAML, "fromYaml": fromYAML, "setValueAtPath": setValueAtPath, "required": required,
			"fail": func(message string) (any, error) { return nil, refusal(message) },
			// Sprig's come in any order.
			"keys": sortedKeys, "values": sortedValues,
		})
	}
	return e.sprig[name]
}

// guarded makes a function give an unknown value if it fails, or if what it gives may depend on one.
func (x *execution) guarded(name string, function any) func(...any) (any, error) {
	// These choose among their arguments, or parse them. An unknown value that matters shows in what they give.
	passesOn := slices.Contains([]string{"default", "coalesce", "ternary", "get", "dig", "tpl", "include", "fromYaml"}, name)
	return func(args ...any) (any, error) {
		result, err := call(reflect.ValueOf(function), args)
		unknown, hasUnknown := seq.Find(args, isUnknown)
		refused, isRefused := errors.AsType[refusal](err)
		_, isUnavailable := errors.AsType[*vfs.UnavailableError](err)
		switch {
		case errors.Is(err, errTooDeep):
			return nil, errTooDeep
		case hasUnknown && name != "fail" && (err != nil || !passesOn && !tool.Unknown(fmt.Sprint(result))):
			return derived(unknown, name, args), nil //nolint:nilerr // The true value might not have failed.
		case err == nil:
			return result, nil
		case name == "fail" && isRefused:
			x.engine.want(x.current.at, "%s", refused)
			return "", nil
		case isRefused:
			x.engine.want(x.current.at, "%s: %s", name, refused)
		case isUnavailable:
			x.engine.faults = append(x.engine.faults, faultOf(x.current.at, err))
		default:
			x.engine.fail(x.current.at, "%s fails on what it is given", name)
		}
		return derived("${"+name+"}", args), nil
	}
}

// call calls a function as text/template would.
func call(function reflect.Value, args []any) (result any, err error) {
	defer func() {
		if recover() != nil { // Sprig panics on bad input, and reflect on the wrong arguments.
			result, err = nil, errors.New("the call fails")
		}
	}()
	signature, in := function.Type(), make([]reflect.Value, len(args))
	for i, arg := range args {
		wanted := signature.In(min(i, signature.NumIn()-1))
		if signature.IsVariadic() && i >= signature.NumIn()-1 {
			wanted = wanted.Elem()
		}
		in[i] = reflect.ValueOf(arg)
		switch zero := reflect.Zero(wanted); {
		case arg == nil:
			in[i] = zero
		case in[i].CanInt() && (zero.CanInt() || zero.CanUint() || zero.CanFloat()):
			in[i] = in[i].Convert(wanted)
		}
	}
	out := function.Call(in)
	if len(out) > 1 {
		err, _ = out[1].Interface().(error)
	}
	return out[0].Interface(), err
}

// builtinCall is the data of the template through which a function of text/template is called, as those are not exported.
type builtinCall struct {
	Args   []any
	result any
}

// Keep takes the result.
func (c *builtinCall) Keep(result any) string {
	c.result = result
	return ""
}

func (e *engine) builtin(name string, args []any) (any, error) {
	text := "{{.Keep (" + name
	for i := range args {
		text += fmt.Sprintf(" (index .Args %d)", i)
	}
	if e.builtins[text] == nil {
		e.builtins[text] = template.Must(template.New(name).Parse(text + ")}}"))
	}
	c := &builtinCall{Args: args}
	err := e.builtins[text].Execute(io.Discard, c)
	return c.result, err
}

func (x *execution) path(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(x.source.dir, name)
}

func (x *execution) readFile(name string) (any, error) {
	file := x.path(name)
	switch {
	case tool.Unknown(name):
		return derived(name, "readFile"), nil
	case isOutside(file):
		return x.engine.lookUp("file_" + digest(name)), nil
	}
	text, err := readText(x.engine.fs, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, refusal(file + " does not exist")
	}
	if strings.Contains(text, "Secret") {
		documents, _ := manifest.Documents([]byte(text))
		if slices.ContainsFunc(documents, manifest.HoldsSecret) {
			return x.engine.lookUp("file_" + digest(name)), nil
		}
	}
	return text, err
}

func isOutside(name string) bool { return !fs.ValidPath(name) }

// dirEntry has the methods of an fs.DirEntry that templates use.
type dirEntry struct {
	Name  string
	IsDir bool
}

func (x *execution) readDirEntries(name string) ([]dirEntry, error) {
	entries, err := x.engine.fs.ReadDir(x.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		err = refusal(x.path(name) + " does not exist")
	}
	return seq.Map(entries, func(entry vfs.Entry) dirEntry { return dirEntry{entry.Name, entry.Kind == vfs.Dir} }), err
}

func (x *execution) readDir(name string) (files []string, err error) {
	entries, err := x.readDirEntries(name)
	for _, entry := range entries {
		if !entry.IsDir {
			files = append(files, path.Join(name, entry.Name))
		}
	}
	return files, err
}

func (x *execution) tpl(text string, data any) (string, error) {
	return x.nested(func() (string, error) {
		inner, err := x.engine.execute(source{text: text, dir: x.source.dir, at: x.current.at, isInline: true}, data)
		return inner.out.String(), err
	})
}

func (x *execution) include(name string, data any) (string, error) {
	return x.nested(func() (string, error) {
		var out strings.Builder
		err := x.set.ExecuteTemplate(&out, name, data)
		return out.String(), err
	})
}

func (x *execution) nested(run func() (string, error)) (string, error) {
	if x.engine.depth >= maxDepth {
		return "", errTooDeep
	}
	current, wasNested := x.current, x.isNested
	x.engine.depth, x.isNested = x.engine.depth+1, true
	defer func() { x.engine.depth, x.current, x.isNested = x.engine.depth-1, current, wasNested }()
	return run()
}

// get takes a path, maybe a default, and the value to look into.
func get(keys string, args ...any) (any, error) {
	if len(args) != 1 && len(args) != 2 || tool.Unknown(keys) {
		return nil, errors.New("wrong arguments")
	}
	value := args[len(args)-1]
	for key := range strings.FieldsFuncSeq(keys, func(c rune) bool { return c == '.' }) {
		next, found := fieldOf(value, key)
		switch {
		case isUnknown(value):
			return derived(value, keys), nil
		case !found && len(args) == 2:
			return args[0], nil
		case !found:
			return nil, refusal("there is no value for " + keys)
		}
		value = next
	}
	return value, nil
}

func setValueAtPath(keys string, value any, values map[string]any) (map[string]any, error) {
	names := strings.Split(keys, ".")
	parent := manifest.Map(values, names[:len(names)-1]...)
	if parent == nil {
		return nil, refusal("there is no map that holds " + keys)
	}
	parent[names[len(names)-1]] = value
	return values, nil
}

func required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, refusal(message)
	}
	return value, nil
}

func sortedValues(m map[string]any) []any {
	return seq.Map(sortedKeys(m), func(key string) any { return m[key] })
}

func sortedKeys(all ...map[string]any) (keys []string) {
	for _, m := range all {
		keys = append(keys, slices.Sorted(maps.Keys(m))...)
	}
	return keys
}
