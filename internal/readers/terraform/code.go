package terraform

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// packageTypes make or upload the zip file that a function names. Its sources are found by following them back.
var packageTypes = []string{"data.archive_file", "archive_file", "aws_s3_object", "aws_s3_bucket_object"}

// The keys of lowering.packages.
func fileKey(r *reader, path cty.Value) string {
	text, _ := textOf(path)
	absolute, _ := filepath.Abs(r.local(text))
	return absolute
}

func objectKey(bucket, key cty.Value) string {
	b, _ := textOf(bucket)
	k, _ := textOf(key)
	return "s3://" + b + "/" + k
}

func (l *lowering) notePackage(i *instance) {
	switch i.typ {
	case "data.archive_file", "archive_file":
		if output := i.attr("output_path"); !isFailed(output) {
			l.packages[fileKey(i.scope.reader, output)] = i
		}
	case "aws_s3_object", "aws_s3_bucket_object":
		l.packages[objectKey(i.attr("bucket"), i.attr("key"))] = i
	case "aws_lambda_layer_version":
		arn, _ := textOf(i.attr("arn"))
		l.layers[arn] = i.address
	}
}

func (p *settings) functionCode() {
	p.put("Code", p.sources())
	if p.from.ignoresCode() {
		p.marks[assumption(p.id+" ignores changes to its code, so what the configuration packs may be a placeholder")] = struct{}{}
	}
}

func lowerLayer(p *settings) { p.put("Content", p.sources()) }

func (p *settings) functionLayers() {
	at, layers := p.at("Layers", "layers"), p.block.get("layers")
	if !isSequence(layers) {
		p.put("Layers", p.node(at, layers))
		return
	}
	_, arns, _ := p.from.scope.entries(p.block.at, layers)
	for _, arn := range arns {
		if text, _ := textOf(arn); p.l.layers[text] != "" {
			p.add("Layers", yamlfile.NewMap(at, "Ref", p.l.layers[text]))
		} else {
			p.add("Layers", p.node(at, arn))
		}
	}
}

// sources returns the Code of a function or the Content of a layer.
func (p *settings) sources() *node {
	if code := p.sourcePath(); code != nil {
		return code
	}
	at, zip := p.at("Code", "filename"), p.block.get("filename")
	if key := p.block.get("s3_key"); zip.IsNull() && !key.IsNull() {
		upload := p.l.packages[objectKey(p.block.get("s3_bucket"), key)]
		if at = p.at("Code", "s3_key"); upload == nil {
			return template.Elsewhere(at, "its code is in S3")
		}
		zip = upload.get("source")
	}
	if _, ok := textOf(zip); !ok || zip.HasMark(madeUp) {
		return template.Elsewhere(at, "the configuration does not tell where its code is")
	}
	archive := p.l.packages[fileKey(p.from.scope.reader, zip)]
	if archive == nil {
		return p.path(at, zip, nil)
	}
	if dir := archive.get("source_dir"); !dir.IsNull() {
		_, place := archive.site(archive.object, "source_dir")
		return p.path(nodeAt(place), dir, nil)
	}
	if file := archive.get("source_file"); !file.IsNull() {
		_, place := archive.site(archive.object, "source_file")
		return p.path(nodeAt(place), file, filepath.Dir)
	}
	return p.inline(at, archive)
}

// path gives a path from the root module's folder. If there is a file at it, folder, when given, is applied.
func (p *settings) path(at *node, v cty.Value, folder func(string) string) *node {
	text, ok := textOf(v)
	if err := failureIn(v.Marks()); err != nil {
		return template.Elsewhere(at, "the path of its code cannot be read ("+err.Error()+")")
	}
	if !ok || v.HasMark(madeUp) {
		return template.Elsewhere(at, "the path of its code is open"+because(v.Marks()))
	}
	if info, err := os.Stat(p.from.scope.local(text)); folder != nil && err == nil && !info.IsDir() {
		text = folder(text)
	}
	return p.node(at, cty.StringVal(text).WithSameMarks(v))
}

// handlerFile is the path of the handler's module with no extension, and the function in it.
func (p *settings) handlerFile() (file, function string) {
	handler, _ := textOf(p.block.get("handler"))
	function = path.Ext(handler)
	return strings.ReplaceAll(strings.TrimSuffix(handler, function), ".", "/"), function
}

// inline takes an archive that is written out in the configuration, if it is just the handler's file.
func (p *settings) inline(at *node, archive *instance) *node {
	name, content := archive.get("source_content_filename"), archive.get("source_content")
	if blocks, _ := archive.blocks("source"); len(blocks) == 1 {
		name, content = blocks[0].get("filename"), blocks[0].get("content")
	}
	fileName, _ := textOf(name)
	file, function := p.handlerFile()
	if fileName != file+".py" && fileName != file+".js" || p.from.ignoresCode() {
		return template.Elsewhere(at, "its archive is put together in "+archive.address)
	}
	// Inline code is saved as index.
	p.setValue("Handler", "handler", cty.StringVal("index"+function))
	return yamlfile.NewMap(at, "ZipFile", p.node(at, content))
}

// sourcePath reads the source_path of the registry's Lambda module, which builds the package with a script of its own.
func (p *settings) sourcePath() *node {
	m := p.from.scope.module
	if m.caller == nil || !m.builtIn && m.blocks["data.external.archive_prepare"] == nil {
		return nil
	}
	call := m.caller
	given, _ := call.get("source_path").Unmark()
	if creates, _ := call.get("create_package").Unmark(); given.IsNull() || creates.RawEquals(cty.False) {
		return nil
	}
	_, place := call.site(call.object, "source_path")
	entries := []cty.Value{call.get("source_path")}
	if isSequence(given) {
		_, entries, _ = m.scope().entries(place, entries[0])
	}
	var paths []cty.Value
	for _, entry := range entries {
		if fields := (object{value: entry, scope: m.scope(), at: place}); isMapping(entry) {
			if !fields.get("commands").IsNull() || !fields.get("prefix_in_zip").IsNull() {
				p.marks[assumption(fmt.Sprintf("the commands and prefix_in_zip in source_path of %s are not applied", call.address))] = struct{}{}
			}
			entry = fields.get("path")
		}
		if !entry.IsNull() {
			paths = append(paths, entry)
		}
	}
	if len(paths) == 0 {
		return template.Elsewhere(nodeAt(place), "source_path of "+call.address+" names no path")
	}
	chosen := paths[max(slices.IndexFunc(paths, p.holdsHandler), 0)]
	if text, _ := textOf(chosen); len(paths) > 1 {
		p.marks[assumption(fmt.Sprintf("of the paths in source_path of %s, only %s is used", call.address, text))] = struct{}{}
	}
	return p.path(nodeAt(place), chosen, filepath.Dir)
}

func (p *settings) holdsHandler(v cty.Value) bool {
	text, _ := textOf(v)
	file, _ := p.handlerFile()
	return slices.ContainsFunc([]string{".py", ".js", ".mjs", ".cjs", ".ts"}, func(extension string) bool {
		_, err := os.Stat(filepath.Join(p.from.scope.local(text), file+extension))
		return err == nil || filepath.Base(text) == file+extension
	})
}

// ignoresCode reports whether a function's code is deployed by other means than Terraform.
func (i *instance) ignoresCode() bool {
	for _, b := range i.body.Blocks {
		a := b.Body.Attributes["ignore_changes"]
		if b.Type != "lifecycle" || a == nil {
			continue
		}
		ignored := []hclsyntax.Expression{a.Expr}
		if list, ok := a.Expr.(*hclsyntax.TupleConsExpr); ok {
			ignored = list.Exprs
		}
		return slices.ContainsFunc(ignored, func(e hclsyntax.Expression) bool {
			return slices.Contains([]string{"all", "filename", "s3_key", "source_code_hash"}, spelling(e))
		})
	}
	return false
}
