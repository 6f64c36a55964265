package helmfile

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// engine runs Helmfile's templates. Where Helmfile would stop, it notes a fault and goes on with an unknown value.
type engine struct {
	fs  *vfs.FS
	env map[string]string
	// assume is the outcome of any condition on an unknown value. deciders lists the values that such conditions have tested.
	assume   bool
	deciders []string
	faults   []fault
	// lacksValues is set once some state values could not be read. After that, a missing value is not an error.
	lacksValues bool

	sprig    template.FuncMap
	builtins map[string]*template.Template
	depth    int
}

func newEngine(fs *vfs.FS, env map[string]string, assume bool) *engine {
	return &engine{fs: fs, env: env, assume: assume, builtins: map[string]*template.Template{}}
}

// maxDepth bounds the calls of include and tpl within each other.
const maxDepth = 100

var errTooDeep = errors.New("the templates include each other without end")

// source is a template, or a text that may be one.
type source struct {
	text string
	// dir is the folder that its paths start from, and at is the line where its text starts.
	dir string
	at  model.Location
	// isInline is set for a string in a file, all of which counts as one line.
	isInline bool
}

// rendered is a text that knows where its lines were written.
type rendered struct {
	text  string
	start model.Location
	// lines is nil if the text is as written.
	lines []int
}

func (r rendered) at(line int) model.Location {
	at := r.start
	if len(r.lines) == 0 {
		at.Line += max(line, 1) - 1
	} else {
		at.Line = r.lines[min(max(line, 1), len(r.lines))-1]
	}
	return at
}

func (e *engine) fail(at model.Location, format string, args ...any) {
	e.faults = append(e.faults, fault{at: at, reason: fmt.Sprintf(format, args...)})
}

// want notes a fault that other state values could fix.
func (e *engine) want(at model.Location, format string, args ...any) {
	f := fault{at: at, reason: fmt.Sprintf(format, args...), wantsValues: true}
	if e.lacksValues {
		f.remedy = "First fix the cause that keeps dibs from reading the state values"
	}
	e.faults = append(e.faults, f)
}

// execution is one run of a template.
type execution struct {
	engine *engine
	source source
	set    *template.Template
	// marks holds the place of each node. current is the one that runs, and writing the last in the source itself.
	marks            []mark
	current, writing mark
	isNested         bool

	out   strings.Builder
	lines []int
	// isLineOpen is set if the last line has nothing but white space so far.
	isLineOpen bool
}

// mark is the place of a node. One of a helper file is not the source's own.
type mark struct {
	at            model.Location
	isText, isOwn bool
}

// render runs a template. Only its first fault is kept, as the others may follow from that.
func (e *engine) render(s source, data any) rendered {
	if !strings.Contains(s.text, "{{") {
		return rendered{text: s.text, start: s.at}
	}
	before := len(e.faults)
	x, err := e.execute(s, data)
	if err != nil {
		e.fail(x.current.at, "%s", withoutValues(err))
	}
	e.faults = e.faults[:min(len(e.faults), before+1)]
	text := x.out.String()
	if err != nil {
		text = "" // Partial output may end just before the line that disables its last entry.
	}
	return rendered{text, s.at, x.lines}
}

func (e *engine) execute(s source, data any) (*execution, error) {
	start := mark{at: s.at}
	x := &execution{engine: e, source: s, current: start, writing: start, lines: []int{s.at.Line}, isLineOpen: true}
	x.set = template.New("").Option("missingkey=error")
	x.set.Funcs(template.FuncMap{markFunc: x.mark, fieldFunc: x.field, decideFunc: x.decide, itemsFunc: x.items})
	if strings.Contains(s.text, "include") || strings.Contains(s.text, "template") {
		helpers, _ := tool.Glob(e.fs, path.Join(vfs.Glob(s.dir), "_*.tpl"))
		for _, file := range helpers {
			text, err := readText(e.fs, file)
			if err == nil {
				err = x.parse(file, source{text: text, at: model.Location{Path: file, Line: 1}})
			}
			if err != nil {
				return x, err
			}
		}
	}
	if err := x.parse(mainTemplate, s); err != nil {
		return x, err
	}
	return x, x.set.ExecuteTemplate(x, mainTemplate, data)
}

const mainTemplate = "main template"

var (
	parseError = lazy.Regexp(`(?s)^template: .*?:(\d+): (.*?)(?: started at .*:(\d+))?$`)
	// quotingError matches the errors of text/template that go on to print a value.
	quotingError = lazy.Regexp(`(?s)(can't iterate over|can't use|can't print|invalid value).*`)
)

func withoutValues(err error) string {
	if errors.Is(err, errTooDeep) {
		return errTooDeep.Error()
	}
	reason := err.Error()
	if _, after, found := strings.Cut(reason, ">: "); found {
		reason = after
	}
	return quotingError().ReplaceAllString(reason, "$1 this value")
}

func (x *execution) parse(name string, s source) error {
	trees, tree := map[string]*parse.Tree{}, parse.New(name)
	tree.Mode = parse.SkipFuncCheck
	r := newRewriter(x, s, name == mainTemplate)
	if _, err := tree.Parse(s.text, "", "", trees); err != nil {
		match := parseError().FindStringSubmatch(err.Error())
		if match == nil {
			return err
		}
		line, _ := strconv.Atoi(match[1])
		if started, err := strconv.Atoi(match[3]); err == nil {
			line = started
		}
		x.current.at = r.atLine(line)
		return errors.New("the template does not parse: " + match[2])
	}
	return r.addAll(trees)
}

// Write notes for each line of the output where its first word was written.
func (x *execution) Write(text []byte) (int, error) {
	for _, c := range text {
		switch {
		case c == '\n':
			if x.writing.isText {
				x.writing.at.Line++
			}
			x.lines, x.isLineOpen = append(x.lines, x.writing.at.Line), true
		case c != ' ' && x.isLineOpen:
			x.lines[len(x.lines)-1], x.isLineOpen = x.writing.at.Line, false
		}
	}
	return x.out.Write(text)
}

func (x *execution) mark(i int) string {
	x.current = x.marks[i]
	if x.current.isOwn && !x.isNested {
		x.writing = x.current
	}
	return ""
}

// decide stands between a value and the condition that tests it.
func (x *execution) decide(value any) any {
	if !isUnknown(value) {
		return value
	}
	// Only the names are kept, as the text around them may be a secret.
	names := variable().FindAllString(value.(string), -1)
	x.engine.deciders = seq.Distinct(append(x.engine.deciders, strings.Join(names, " ")))
	if x.engine.assume {
		return value
	}
	return ""
}

// items stands between a value and the loop over it.
func (x *execution) items(value any) any {
	if !isUnknown(value) {
		return value
	}
	x.engine.faults = append(x.engine.faults, unknownFault(x.current.at, "the output of this loop", value.(string)))
	return nil
}

// field follows a chain such as .Values.a.b.
func (x *execution) field(value any, names ...string) any {
	for _, name := range names {
		if isUnknown(value) {
			return derived(value, names)
		}
		next, found := fieldOf(value, name)
		if !found {
			x.engine.want(x.current.at, "there is no value for .%s", strings.Join(names, "."))
			return x.engine.lookUp(name)
		}
		value = next
	}
	return value
}

func fieldOf(value any, name string) (field any, found bool) {
	v := reflect.ValueOf(value)
	if !v.IsValid() {
		return nil, false
	}
	if method := v.MethodByName(name); method.IsValid() {
		field, err := call(method, nil)
		return field, err == nil
	}
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Map && v.Type().Key() == reflect.TypeFor[string]():
		v = v.MapIndex(reflect.ValueOf(name))
	case v.Kind() == reflect.Struct:
		v = v.FieldByName(name)
	default:
		return nil, false
	}
	if !v.IsValid() || !v.CanInterface() {
		return nil, false
	}
	return v.Interface(), true
}

func readText(fs *vfs.FS, name string) (string, error) {
	text, err := tool.ReadText(fs, name)
	return string(text), err
}
