package config

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/aftermath/aftermath/stack"
)

// everyFunction is the key of the settings that all functions get, before their own.
const everyFunction = "*"

func (l *loader) readFunctions() error {
	for _, id := range sortedKeys(l.file.Functions) {
		if id != everyFunction && l.app.Stack.Function(id) == nil {
			l.app.Assumptions = append(l.app.Assumptions, "the work does not reach the function "+id+", so its settings are not used")
		}
	}
	for i := range l.app.Stack.Functions {
		f := &l.app.Stack.Functions[i]
		for _, key := range []string{everyFunction, f.ID} {
			settings := l.file.Functions[key]
			if l.root.Get("functions", key, "allowUnseen") != nil {
				f.AllowUnseen = settings.AllowUnseen
			}
			if err := l.overrideCode(keyPath{"functions", key}, &f.Code, settings); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) overrideCode(p keyPath, code *stack.Code, settings function) error {
	here, _ := filepath.Abs(l.dir)
	if settings.Code != "" {
		dir, _ := filepath.Abs(l.local(settings.Code))
		if _, err := os.Stat(dir); err != nil {
			return l.errorAt(p.and("code"), "%s does not exist", dir)
		}
		code.Dir, code.Inline, code.GoPackage, code.Unavailable = dir, "", "", ""
	}
	code.Runtime = cmp.Or(settings.Runtime, code.Runtime)
	if settings.Handler != "" {
		code.Handler = settings.Handler
		if code.ESBuild != nil {
			build := *code.ESBuild
			build.EntryPoints, code.ESBuild = nil, &build
		}
	}
	switch {
	case settings.Package != "" && len(settings.Command) > 0:
		return l.errorAt(p.and("command"), "give either package or command, not both")
	case len(settings.Command) > 0:
		*code = stack.Code{Runtime: code.Runtime, Handler: code.Handler, Layers: code.Layers, Dir: cmp.Or(code.Dir, here), Command: settings.Command}
	case settings.Package != "":
		// The path may start at the config or at the function's code.
		for _, base := range []string{here, cmp.Or(code.Dir, here)} {
			dir := filepath.Join(base, settings.Package)
			if filepath.IsAbs(settings.Package) {
				dir = settings.Package
			}
			if info, err := os.Stat(dir); err == nil && info.IsDir() && (dir != here || code.Dir == "" || code.Dir == here) {
				*code = stack.Code{Runtime: code.Runtime, Handler: code.Handler, Layers: code.Layers, Dir: dir, GoPackage: "."}
				return nil
			}
		}
		return l.errorAt(p.and("package"), "the folder %s does not exist", l.local(settings.Package))
	}
	return nil
}
