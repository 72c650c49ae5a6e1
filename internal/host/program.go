package host

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/aftermath/aftermath/stack"
)

// Program is a function that is ready to start.
type Program struct {
	host     *Host
	function stack.Function
	// scratch is the program's own temporary folder.
	scratch string
	// dir is the task root: the code's folder, and the working directory of its processes.
	dir string
	// sourceDir is the code's folder, of which dir may be a staged copy.
	sourceDir string
	// layers are the function's layers, with those in zip files unpacked.
	layers []stack.Layer
	// kept is the result of keptInTmp.
	kept    string
	runtime Runtime
	notes   []string
	// finders holds the result of Sites for each root.
	finders sync.Map
}

// KeepsOwnClock is true when the program's processes read the machine's clock, whatever the run's says.
func (p *Program) KeepsOwnClock() bool { return p.runtime.keepsOwnClock() }

// Notes tells how running the function here differs from what its template asks for.
func (p *Program) Notes() []string { return slices.Clone(p.notes) }

func (p *Program) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (h *Host) prepare(ctx context.Context, function stack.Function) (*Program, error) {
	code := function.Code
	switch { // RT-15
	case function.Durable:
		return nil, errors.New("it is a durable function, whose checkpoints and replays Aftermath does not model")
	case function.ManagedInstances:
		return nil, errors.New("it runs on Lambda Managed Instances, where one process serves several invocations at once " +
			"and goes on after a timeout, which Aftermath does not model")
	}
	if code.Unavailable != "" && len(code.Command) == 0 && code.GoPackage == "" {
		return nil, fmt.Errorf("its code is not on this machine: %s", code.Unavailable)
	}
	scratch, err := os.MkdirTemp(h.root, "program-")
	if err != nil {
		return nil, err
	}
	p := &Program{host: h, function: function, scratch: scratch}
	if err := p.locateCode(); err != nil {
		return nil, err
	}
	p.sourceDir, p.kept = p.dir, p.keptInTmp()
	p.noteReservedVariables()
	if p.runtime, err = p.prepareRuntime(ctx); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.runtimes = append(h.runtimes, p.runtime)
	return p, nil
}

// locateCode gives the function's code and each of its layers a folder.
func (p *Program) locateCode() (err error) {
	code := p.function.Code
	switch {
	case code.Inline != "":
		p.dir, err = p.writeInline()
	case code.Dir != "":
		p.dir, err = p.folderOf(code.Dir)
	case len(code.Command) > 0:
		p.dir = p.scratch
	default:
		err = errors.New("it has no code: set CodeUri in the template")
	}
	if err != nil {
		return err
	}
	for _, layer := range code.Layers {
		if layer.Dir != "" {
			if layer.Dir, err = p.folderOf(layer.Dir); err != nil {
				return fmt.Errorf("layer %s: %w", layer.Name, err)
			}
		} else if isPowertools(layer) {
			p.note("the layer %s is met by the latest Powertools package", layer.Name)
		} else {
			p.note("the layer %s is not on this machine; running without it", layer.Name)
		}
		p.layers = append(p.layers, layer)
	}
	return nil
}

// writeInline saves inline code in a file named index, as CloudFormation does.
func (p *Program) writeInline() (string, error) {
	name := "index.js"
	if strings.HasPrefix(p.function.Code.Runtime, "python") {
		name = "index.py"
	}
	dir := filepath.Join(p.scratch, "inline")
	return dir, writeFile(filepath.Join(dir, name), []byte(p.function.Code.Inline))
}

// folderOf returns the folder that holds the code at path, unpacking it if it is a zip file.
func (p *Program) folderOf(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", fmt.Errorf("cannot read its code: %w", err)
	}
	if info.IsDir() {
		return filepath.EvalSymlinks(path)
	}
	dir, err := os.MkdirTemp(p.scratch, "code-")
	if err != nil {
		return "", err
	}
	if filepath.Ext(path) != ".zip" && filepath.Ext(path) != ".jar" {
		// SAM packs a single file by itself.
		return dir, copyFile(path, filepath.Join(dir, info.Name()))
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return "", fmt.Errorf("cannot unpack %s: %w", path, err)
	}
	defer archive.Close()
	var size uint64
	for _, file := range archive.File {
		if size += min(file.UncompressedSize64, maxUnzippedBytes+1); size > maxUnzippedBytes {
			return "", fmt.Errorf("%s unpacks to more than Lambda's limit of 250 MB", path)
		}
	}
	if err := os.CopyFS(dir, archive); err != nil {
		return "", fmt.Errorf("cannot unpack %s: %w", path, err)
	}
	return dir, nil
}

const maxUnzippedBytes = 250 << 20

func isPowertools(layer stack.Layer) bool {
	return layer.Dir == "" && strings.Contains(strings.ToLower(layer.Name), "powertools")
}

// origin is the user's folder that the code came from, also when it was unpacked or written in the template.
func (p *Program) origin() string {
	from, _ := filepath.Abs(cmp.Or(p.function.Code.Dir, p.function.Position.File))
	if isFile(from) {
		return filepath.Dir(from)
	}
	return from
}
