package terraform

import (
	"bytes"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// readText gives the same text however a file was saved.
func readText(path string) ([]byte, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	text, err := yamlfile.Text(path, data)
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// readFile refuses a pipe or a device, which might never end.
func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &yamlfile.Error{File: path, Msg: "this is not a plain file"}
	}
	return yamlfile.ReadBytes(path)
}

// parseFile reads either syntax. A JSON file's top level is read by fromJSON.
func parseFile(path string, fromJSON func(*yamlfile.Node) (*hclsyntax.Body, error)) (*hclsyntax.Body, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(path, ".json") {
		return parseBody(path, text)
	}
	root, err := yamlfile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	if !root.Is(yamlfile.Map) {
		return nil, root.Errorf("the file must hold an object, not %s", root.Describe())
	}
	return fromJSON(root)
}

// strayCharacter comes with text that was copied from a web page or a word processor.
var strayCharacter = regexp.MustCompile(`^[\x{A0}\x{200B}\x{FEFF}]`)

func parseBody(path string, text []byte) (*hclsyntax.Body, error) {
	if err := checkNesting(hclsyntax.LexConfig, text, path, hcl.InitialPos); err != nil {
		return nil, err
	}
	file, diagnostics := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	if d := firstError(diagnostics); d != nil {
		if strayCharacter.Match(text[min(d.Subject.Start.Byte, len(text)):]) {
			return nil, errorAt(*d.Subject, "not valid HCL: this line has a no-break or invisible space where HCL needs a plain one")
		}
		return nil, errorAt(*d.Subject, "not valid HCL: %s", sentence(d))
	}
	return file.Body.(*hclsyntax.Body), nil
}

func parseTemplate(text string, at hcl.Range) (hclsyntax.Expression, *yamlfile.Error) {
	if err := checkNesting(hclsyntax.LexTemplate, []byte(text), at.Filename, at.Start); err != nil {
		return nil, err
	}
	expression, diagnostics := hclsyntax.ParseTemplate([]byte(text), at.Filename, at.Start)
	if d := firstError(diagnostics); d != nil {
		return nil, errorAt(*d.Subject, "not a valid template: %s", sentence(d))
	}
	return expression, nil
}

func parseExpression(text string, at hcl.Range) (hclsyntax.Expression, *yamlfile.Error) {
	if err := checkNesting(hclsyntax.LexExpression, []byte(text), at.Filename, at.Start); err != nil {
		return nil, err
	}
	expression, diagnostics := hclsyntax.ParseExpression([]byte(text), at.Filename, at.Start)
	if d := firstError(diagnostics); d != nil {
		return nil, errorAt(at, "not a valid expression: %s", sentence(d))
	}
	return expression, nil
}

type lexer func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)

// checkNesting comes before the parser, which calls itself for each level with no limit of its own.
func checkNesting(lex lexer, text []byte, file string, start hcl.Pos) *yamlfile.Error {
	// Each of these characters may start a level, so a text with few of them needs no closer look.
	const maxOperators = 10_000
	count := func(characters string) (n int) {
		for _, c := range characters {
			n += bytes.Count(text, []byte{byte(c)})
		}
		return n
	}
	if count("([{") <= yamlfile.MaxDepth && count("!-?*") <= maxOperators {
		return nil
	}
	tokens, _ := lex(text, file, start)
	depth, operators := 0, 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			depth++
		case hclsyntax.TokenTemplateControl:
			depth, operators = depth+1, operators+1
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(depth-1, 0)
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenQuestion, hclsyntax.TokenStar:
			operators++
		}
		if depth > yamlfile.MaxDepth {
			return errorAt(token.Range, "values are nested deeper than the limit of %d levels", yamlfile.MaxDepth)
		}
		if operators > maxOperators {
			return errorAt(token.Range, "the file holds more than the limit of %d operators", maxOperators)
		}
	}
	return nil
}

func firstError(diagnostics hcl.Diagnostics) *hcl.Diagnostic {
	for _, d := range diagnostics {
		if d.Severity == hcl.DiagError {
			return d
		}
	}
	return nil
}

// sentence words one of HCL's diagnostics as our messages are.
func sentence(d *hcl.Diagnostic) string {
	text := strings.ToLower(d.Summary[:1]) + d.Summary[1:]
	if detail, _, _ := strings.Cut(d.Detail, "\n"); detail != "" {
		text += ": " + strings.TrimSuffix(detail, ".")
	}
	return text
}

// sourceFiles returns the names of a module's files. OpenTofu's own hide Terraform's of the same name.
func sourceFiles(dir fs.FS) []string {
	entries, _ := fs.ReadDir(dir, ".")
	var names []string
	for _, e := range entries {
		stem, json := strings.CutSuffix(e.Name(), ".json")
		if e.IsDir() || !IsSource(e.Name()) {
			continue
		}
		if base, ok := strings.CutSuffix(stem, ".tf"); ok {
			twin := base + ".tofu"
			if json {
				twin += ".json"
			}
			if _, err := fs.Stat(dir, twin); err == nil {
				continue
			}
		}
		names = append(names, e.Name())
	}
	return names
}
