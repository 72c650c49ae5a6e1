package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on one file.
const (
	MaxBytes = 4 << 20
	MaxDepth = 100
	// MaxValues and maxExpandedBytes count every alias at the size of what it stands for.
	MaxValues        = 500_000
	maxExpandedBytes = 4 * MaxBytes
)

// Read reads a file of one document. It is JSON if it is named so or is valid as JSON, and otherwise YAML.
// An empty file gives a Null node. Every error is an *Error.
func Read(path string) (*Node, error) {
	data, err := ReadBytes(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// ReadBytes reads a file up to just past the limit, which Parse and Text then refuse.
func ReadBytes(path string) ([]byte, error) {
	data, err := readLimited(path)
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return nil, &Error{File: path, Msg: err.Error()}
	}
	return data, nil
}

func readLimited(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxBytes+1))
}

// Parse is Read for bytes at hand.
func Parse(file string, data []byte) (*Node, error) {
	text, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	r := reader{file: file}
	if strings.EqualFold(filepath.Ext(file), ".json") || json.Valid(text) {
		return r.parseJSON(text)
	}
	return r.parseYAML(text)
}

// Text turns a file's bytes into UTF-8 with no byte order mark.
func Text(file string, data []byte) ([]byte, error) {
	if len(data) > MaxBytes {
		return nil, &Error{File: file, Msg: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxBytes>>20)}
	}
	r := reader{file: file}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		return nil, r.errorf(lineOf(text, len(text)), "this line is not UTF-8 text: save the file as UTF-8")
	}
	if at := controlCharacter.FindIndex(text); at != nil {
		return nil, r.errorf(lineOf(text, at[0]), "this line holds a control character: remove it, or save the file as UTF-8")
	}
	return text, nil
}

// controlCharacter matches those that neither format allows.
var controlCharacter = regexp.MustCompile(`[\x00-\x08\x0B\x0C\x0E-\x1F]`)

func lineOf(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

// reader builds nodes and holds them to the limits.
type reader struct {
	file          string
	values, bytes int
}

func (r *reader) errorf(line int, format string, args ...any) error {
	return &Error{File: r.file, Line: line, Msg: fmt.Sprintf(format, args...)}
}

func (r *reader) admit(line, depth int, text string) error {
	r.values++
	r.bytes += len(text)
	switch {
	case depth > MaxDepth:
		return r.errorf(line, "values are nested deeper than the limit of %d levels", MaxDepth)
	case r.values > MaxValues:
		return r.errorf(line, "the file holds more than the limit of %d values, with its aliases expanded", MaxValues)
	case r.bytes > maxExpandedBytes:
		return r.errorf(line, "the file holds more than the limit of %d MiB of text, with its aliases expanded", maxExpandedBytes>>20)
	}
	return nil
}

// fields collects the entries of a map.
type fields struct {
	list  []Field
	index map[string]int
}

// add keeps the later of two values for a key, unless the later one comes from a merge key.
func (fs *fields) add(f Field, merged bool) {
	i, seen := fs.index[f.Key]
	switch {
	case !seen:
		if fs.index == nil {
			fs.index = map[string]int{}
		}
		fs.index[f.Key] = len(fs.list)
		fs.list = append(fs.list, f)
	case !merged:
		f.Repeated = true
		fs.list[i] = f
	}
}

var yamlMessage = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// The parser rejects YAML's escape \/, which patterns in templates often have. Whether a backslash is an
// escape shows only after parsing, so until then this private-use character stands in for it.
const slashEscape = "\U0010FFF0"

var hideSlashEscapes = strings.NewReplacer(`\\`, `\\`, `\/`, slashEscape+"/")

func (r *reader) parseYAML(text []byte) (*Node, error) {
	text = []byte(hideSlashEscapes.Replace(string(text)))
	root := &Node{File: r.file, Line: 1}
	for dec := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, r.syntaxError(err, text)
		}
		n, err := r.fromYAML(doc.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case n.Is(Null):
		case root.Is(Null):
			root = n
		default:
			return nil, r.errorf(doc.Line, "a second YAML document starts here, and the file must hold one")
		}
	}
}

// strayNoBreakSpace comes with text that was copied from a web page.
var strayNoBreakSpace = regexp.MustCompile(`(?m)^[ -]*(\w+:)?\x{A0}`)

func (r *reader) syntaxError(err error, text []byte) error {
	m := yamlMessage.FindStringSubmatch(err.Error())
	if m == nil {
		return r.errorf(0, "not valid YAML: %v", err)
	}
	line, _ := strconv.Atoi(m[1])
	line = max(line, 1) // the parser does not number the first line
	if at := strayNoBreakSpace.FindIndex(text); at != nil {
		return r.errorf(lineOf(text, at[0]), "not valid YAML: this line has a no-break space where YAML needs a plain one")
	}
	if rest, ok := strings.CutPrefix(m[2], "unknown anchor '"); ok {
		name, _, _ := strings.Cut(rest, "'")
		line = lineOf(text, max(bytes.Index(text, []byte("*"+name)), 0))
	}
	if strings.Contains(m[2], "cannot start any token") {
		m[2] += " (indent with spaces, not tabs, and quote text that starts with @, % or `)"
	}
	// For these the parser gives the line before the block that holds the slip, or before the slip itself.
	if strings.HasPrefix(m[2], "did not find expected") {
		m[2] += " (check the indentation, quotes and brackets from this line on)"
	}
	return r.errorf(line, "not valid YAML: %s", m[2])
}

func (r *reader) fromYAML(y *yaml.Node, depth int) (*Node, error) {
	if err := r.admit(y.Line, depth, y.Value); err != nil {
		return nil, err
	}
	n := &Node{File: r.file, Line: y.Line}
	if strings.HasPrefix(y.Tag, "!") && !strings.HasPrefix(y.Tag, "!!") {
		n.Tag = y.Tag
	}
	switch y.Kind {
	case yaml.AliasNode:
		return r.fromYAML(y.Alias, depth+1)
	case yaml.SequenceNode:
		n.Kind = List
		for _, c := range y.Content {
			item, err := r.fromYAML(c, depth+1)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	case yaml.MappingNode:
		var err error
		n.Kind = Map
		n.Fields, err = r.yamlFields(y, depth+1)
		return n, err
	default:
		n.Text = strings.ReplaceAll(y.Value, slashEscape, `\`)
		if y.Style&yaml.DoubleQuotedStyle != 0 {
			n.Text = strings.ReplaceAll(y.Value, slashEscape, "")
		}
		switch y.ShortTag() {
		case "!!null":
		case "!!int", "!!float":
			n.Kind = Number
		case "!!bool":
			n.Kind = Bool
		default:
			n.Kind = String
		}
	}
	return n, nil
}

func (r *reader) yamlFields(y *yaml.Node, depth int) ([]Field, error) {
	var own fields
	var merges []*Node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, err := r.fromYAML(y.Content[i], depth)
		if err != nil {
			return nil, err
		}
		value, err := r.fromYAML(y.Content[i+1], depth)
		switch {
		case err != nil:
			return nil, err
		case y.Content[i].ShortTag() == "!!merge":
			merges = append(merges, value.Elements()...)
		case key.Is(List) || key.Is(Map):
			return nil, key.Errorf("a key must be text, not %s: put text that starts with { or [ in quotes", key.Describe())
		default:
			own.add(Field{Key: key.Text, Line: key.Line, Value: value}, false)
		}
	}
	for _, m := range merges {
		if !m.Is(Map) {
			return nil, m.Errorf("<< merges maps, not %s", m.Describe())
		}
		for _, f := range m.Fields {
			own.add(f, true)
		}
	}
	return own.list, nil
}
