// Package builtin holds the drills that ship in the binary, with their stacks. The binary is their
// handler too, so that they need no toolchain.
package builtin

import (
	"embed"
	"io/fs"
	"os"
	"slices"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/stack"
)

// HandlerArgs are the arguments on which the binary must call Handle.
var HandlerArgs = []string{"drill", "__handler"}

//go:embed drills
var files embed.FS

// Names lists the drills.
func Names() []string {
	entries, _ := files.ReadDir("drills") // It is embedded.
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// Source returns a drill's file.
func Source(name string) ([]byte, bool) {
	source, err := files.ReadFile("drills/" + name + "/drill.yaml")
	return source, err == nil
}

// App returns a drill's app, with this binary as the code of its functions.
func App(name string) (stack.App, error) {
	self, err := os.Executable()
	if err != nil {
		return stack.App{}, err
	}
	dir, err := os.MkdirTemp("", "aftermath-drill-")
	if err != nil {
		return stack.App{}, err
	}
	defer os.RemoveAll(dir)
	folder, err := fs.Sub(files, "drills/"+name)
	if err == nil {
		err = os.CopyFS(dir, folder)
	}
	if err != nil {
		return stack.App{}, err
	}
	app, err := config.LoadStack(dir)
	app.Name = name
	for i := range app.Stack.Functions {
		code := &app.Stack.Functions[i].Code
		*code = stack.Code{Runtime: code.Runtime, Handler: code.Handler, Command: slices.Concat([]string{self}, HandlerArgs)}
	}
	return app, err
}
