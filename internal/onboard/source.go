package onboard

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const maxHandlerFiles = 150

// source is the user's own code that some handlers can reach.
type source struct {
	files  []string
	tokens []tokens
	// names are its words and strings, and reads those that it does not merely write as a key.
	names, reads map[string]bool
	// filesWith indexes tokens by each name in lower case.
	filesWith map[string][]int
	// These keep what a search of all the tokens found, by the name that was looked for.
	kinds               map[string]yamlfile.Kind
	compared, constants map[string][]string
	attributesRead      []string
	declared            []declaration
}

func newSource() *source {
	return &source{
		names: map[string]bool{}, reads: map[string]bool{}, filesWith: map[string][]int{},
		kinds: map[string]yamlfile.Kind{}, compared: map[string][]string{}, constants: map[string][]string{},
	}
}

func (a *app) sourceOf(functions []string) *source {
	key := strings.Join(functions, "\n")
	if known := a.sources[key]; known != nil {
		return known
	}
	s := newSource()
	a.sources[key] = s
	for _, id := range functions {
		code := a.stack.Function(id).Code
		if code.Inline != "" {
			name := id + extensionsOf(code)[0]
			s.add(name, tokenize(name, code.Inline))
		}
		for pending := a.firstFiles(code); len(pending) > 0 && len(s.files) < maxHandlerFiles; pending = pending[1:] {
			if name := pending[0]; !slices.Contains(s.files, name) {
				s.add(name, a.tokens(name))
				pending = append(pending, a.importsOf(name, code)...)
			}
		}
	}
	return s
}

func (s *source) add(name string, ts tokens) {
	s.files, s.tokens = append(s.files, name), append(s.tokens, ts)
	for i, t := range ts {
		if t.isName() {
			s.names[t.text] = true
			s.filesWith[strings.ToLower(t.text)] = appendNew(s.filesWith[strings.ToLower(t.text)], len(s.tokens)-1)
			s.reads[t.text] = s.reads[t.text] || !ts.at(i+1).is(":")
		}
		for _, code := range interpolation.FindAllString(t.text, -1) {
			for _, name := range identifier.FindAllString(code, -1) {
				s.names[name], s.reads[name] = true, true
			}
		}
		if tag := goTag.FindStringSubmatch(t.text); t.kind == quoted && tag != nil {
			s.names[tag[1]], s.reads[tag[1]] = true, true
		}
	}
}

func (p *project) firstFiles(code stack.Code) []string {
	if code.GoPackage != "" {
		return p.goFilesIn(func(dir string) bool { return dir == path.Join(p.name(code.Dir), code.GoPackage) })
	}
	if entry := p.entryFile(code); entry != "" {
		return []string{entry}
	}
	return nil
}

func (p *project) goFilesIn(fits func(dir string) bool) []string {
	return slices.DeleteFunc(p.matching(goFile), func(name string) bool { return !fits(path.Dir(name)) || testFile.MatchString(name) })
}

var (
	scriptImport = regexp.MustCompile(`(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']`)
	pythonImport = regexp.MustCompile(`(?m)^\s*(?:from\s+([\w.]+)\s+import\s+(\([^)]*|.*)|import\s+([\w.]+))`)
	goImport     = regexp.MustCompile(`(?m)^\s*(?:import\s+)?(?:\w+\s+)?"([\w./-]+/[\w./-]+)"$`)
	// interpolation is code inside a text, as in f"{order['id']}" and ${order.id}.
	interpolation = regexp.MustCompile(`\{[^{}"\n]*[.[][^{}\n]*\}`)
	identifier    = regexp.MustCompile(`\w+`)
)

// importsOf returns the project's files that one imports. A name that is not relative goes by the end of their paths,
// which serves aliases, workspaces and layers alike.
func (p *project) importsOf(name string, code stack.Code) (files []string) {
	find := func(module string, extensions ...string) {
		for _, extension := range extensions {
			for _, base := range append([]string{path.Dir(name), p.name(code.Dir)}, p.moduleRoots...) {
				if file := path.Join(base, module) + extension; isFile(p.local(file)) {
					files = append(files, file)
					return
				}
			}
			if i := slices.IndexFunc(p.files, func(file string) bool {
				return strings.Contains(module, "/") && strings.HasSuffix("/"+file, "/"+module+extension) && !testFile.MatchString(file)
			}); i >= 0 {
				files = append(files, p.files[i])
				return
			}
		}
	}
	switch source := p.read(name); path.Ext(name) {
	case ".go":
		for _, found := range goImport.FindAllStringSubmatch(source, -1) {
			files = append(files, p.goFilesIn(func(dir string) bool { return strings.HasSuffix(found[1], "/"+dir) })...)
		}
	case ".py":
		for _, found := range pythonImport.FindAllStringSubmatch(source, -1) {
			dotted := found[1] + found[3]
			module := strings.TrimLeft(dotted, ".")
			module = strings.Repeat("../", max(0, len(dotted)-len(module)-1)) + strings.ReplaceAll(module, ".", "/")
			find(module, ".py", "/__init__.py")
			for _, member := range identifier.FindAllString(found[2], -1) {
				find(path.Join(module, member), ".py")
			}
		}
	default:
		for _, found := range scriptImport.FindAllStringSubmatch(source, -1) {
			module := strings.TrimLeft(strings.TrimPrefix(found[1], "/opt/nodejs"), "@~#/")
			if slices.Contains(nodeExtensions, path.Ext(module)) {
				module = withoutExtension(module)
			}
			find(module, append(slices.Clone(nodeExtensions), ".d.ts", "/index.ts", "/index.js")...)
		}
	}
	return files
}

// fit counts the names in a sample that the source reads, and those that it never mentions.
func (s *source) fit(sample *node) (read, foreign int) {
	var seen []string
	for _, path := range leaves(sample) {
		seen = appendNew(seen, nameAt(path))
	}
	for _, name := range seen {
		if s.reads[name] {
			read++
		} else if !s.names[name] {
			foreign++
		}
	}
	return read, foreign
}

// mentions calls visit at each place of a field, and of the variables that it is assigned to.
func (s *source) mentions(field string, visit func(ts tokens, i int)) {
	for _, n := range s.filesWith[strings.ToLower(field)] {
		ts, names := s.tokens[n], []string{field}
		for i, t := range ts {
			if !t.isName() || !slices.Contains(names, t.text) && !strings.EqualFold(t.text, field) {
				continue
			}
			visit(ts, i)
			if variable := ts.assignedFrom(i); t.text == field && variable != "" {
				names = appendNew(names, variable)
			}
		}
	}
}

// assignedFrom returns the variable of a plain assignment whose value ends with the token, as in kind = body["type"].
func (ts tokens) assignedFrom(i int) string {
	start := i
	for start > 0 && ts[start-1].line == ts[i].line && !ts[start-1].is("=", ":=", ",", ";", "{") {
		start--
	}
	after := ts.statement(start)[min(i-start+1, len(ts.statement(start))):]
	if !ts.at(start-1).is("=", ":=") || ts.at(start-2).kind != word || after.has("+", "*", "-", "/") {
		return ""
	}
	return ts.at(start - 2).text
}

var (
	attributeRead = regexp.MustCompile(`^(?i:message_?attributes)$`)
	variableName  = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)
)

// namesAfter returns the member that is read, wherever one of the words that fit is followed by one.
func (s *source) namesAfter(fits func(word string) bool) (names []string) {
	for _, ts := range s.tokens {
		for i, t := range ts {
			if !t.isName() || !fits(t.text) {
				continue
			}
			for n, next := range ts.around(i+1, 0, 6) {
				if n > 0 && next.isName() && !next.is("get") {
					names = appendNew(names, next.text)
					break
				} else if !next.is("get", ".", "?.", "[", "]", "(", ")") || next.line != t.line {
					break
				}
			}
		}
	}
	return names
}

// attributes are the message attributes that it reads.
func (s *source) attributes() []string {
	if s.attributesRead == nil {
		s.attributesRead = append([]string{}, s.namesAfter(attributeRead.MatchString)...)
	}
	return s.attributesRead
}

// variables are those of the environment that it reads.
func (s *source) variables() []string {
	names := s.namesAfter(func(word string) bool { return slices.Contains([]string{"env", "environ", "getenv", "Getenv"}, word) })
	return slices.DeleteFunc(names, func(name string) bool { return !variableName.MatchString(name) || strings.HasPrefix(name, "AWS_") })
}
