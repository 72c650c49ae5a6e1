package onboard

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/readers"
	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/stack"
)

// chooseTemplates returns the templates that a new config could name, the likeliest first.
func (p *project) chooseTemplates(given string) ([]string, error) {
	if given != "" {
		if !exists(p.local(given)) {
			return nil, &config.Error{File: p.local(given), Msg: "there is no such template"}
		}
		return p.ranked(p.alternativesIn(filepath.ToSlash(given))), nil
	}
	usual, notFound := readers.Find(p.dir)
	if notFound == nil && (p.template(p.name(usual)).err != nil || len(p.consumersIn(p.name(usual))) > 0) {
		return p.ranked(p.alternativesIn(p.name(usual))), nil
	}
	var found []string
	for _, name := range readers.Search(p.dir) {
		found = append(found, p.alternativesIn(name)...)
	}
	withConsumers := slices.DeleteFunc(slices.Clone(found), func(name string) bool { return len(p.consumersIn(name)) == 0 })
	roots := slices.DeleteFunc(slices.Clone(withConsumers), func(name string) bool {
		return slices.ContainsFunc(withConsumers, func(other string) bool { return other != name && p.nests(other, name) })
	})
	unreadable := slices.IndexFunc(found, func(name string) bool { return p.template(name).err != nil })
	switch commands := p.synthCommands(); {
	case len(roots) > 0:
		return p.ranked(roots), nil
	case len(commands) > 0:
		return nil, &config.Error{File: p.dir, Msg: "this CDK app has no cdk.out: run " + strings.Join(commands, " or ") + " first"}
	case notFound == nil:
		return []string{p.name(usual)}, nil
	case unreadable >= 0:
		return nil, p.template(found[unreadable]).err
	case len(found) > 0:
		return nil, &config.Error{File: p.dir, Msg: "no function of " + shortened(found) + " is fed by a queue, topic, bus or stream: " +
			"name a template with `aftermath init --template`"}
	}
	return nil, cmp.Or(p.cdkAppAbove(), notFound)
}

// cdkAppAbove is for a folder that holds only handlers, in a repository whose CDK app lies elsewhere.
func (p *project) cdkAppAbove() error {
	const farthest = 4
	for up := ".."; strings.Count(up, "..") <= farthest && !exists(p.local(strings.TrimSuffix(up, "..")+".git")); up += "/.." {
		beside, _ := filepath.Glob(p.local(up + "/*/cdk.json"))
		for _, file := range append([]string{p.local(up + "/cdk.json")}, beside...) {
			// Another project's app may lie beside this one, so it must name this folder.
			dir := path.Dir(p.name(file))
			if !isFile(file) || !openProject(p.local(dir)).refersTo(p.dir) {
				continue
			}
			steps := "`aftermath init --template " + shellWord(dir+"/cdk.out") + "`"
			if !template.IsAssembly(p.local(dir + "/cdk.out")) {
				steps = "`(" + p.synthCommand(dir) + ")`, and then " + steps
			}
			return &config.Error{File: p.dir, Msg: "no stack is here, but the CDK app in " + dir + " names this folder: run " + steps}
		}
	}
	return nil
}

// refersTo reports whether any source file has a folder's name in it.
func (p *project) refersTo(dir string) bool {
	dir, _ = filepath.Abs(dir)
	return slices.ContainsFunc(p.matching(literalFile), func(name string) bool { return strings.Contains(p.read(name), filepath.Base(dir)) })
}

// unsynthesized says which CDK apps were passed over for another template.
func (p *project) unsynthesized() string {
	const listed = 3
	commands := p.synthCommands()
	if len(commands) == 0 {
		return ""
	}
	return "A CDK app with no cdk.out is not read. To test one, run " + strings.Join(commands[:min(len(commands), listed)], " or ") +
		", and then init with --template."
}

var cdkApp = regexp.MustCompile(`(^|/)cdk\.json$`)

// synthCommands returns one for each CDK app that has no output yet.
func (p *project) synthCommands() (commands []string) {
	for _, name := range p.matching(cdkApp) {
		if dir := path.Dir(name); !template.IsAssembly(p.local(dir + "/cdk.out")) {
			commands = append(commands, "`"+p.synthCommand(dir)+"`")
		}
	}
	return commands
}

func (p *project) synthCommand(dir string) string {
	var steps []string
	if dir != "." {
		steps = append(steps, "cd "+shellWord(dir))
	}
	if isFile(p.local(dir + "/package.json")) {
		if !exists(p.local(dir + "/node_modules")) {
			steps = append(steps, p.nodeManager(dir)+" install")
		}
	} else if isFile(p.local(dir + "/requirements.txt")) {
		steps = append(steps, "pip install -r requirements.txt")
	}
	return strings.Join(append(steps, "npx cdk synth"), " && ")
}

func (p *project) nodeManager(dir string) string {
	for _, manager := range []struct{ name, lockfile string }{{"pnpm", "pnpm-lock.yaml"}, {"yarn", "yarn.lock"}} {
		if isFile(p.local(path.Join(dir, manager.lockfile))) || isFile(p.local(path.Join(dir, "..", manager.lockfile))) ||
			isFile(p.local(manager.lockfile)) {
			return manager.name
		}
	}
	return "npm"
}

var plainShellWord = regexp.MustCompile(`^[\w./][\w./-]*$`)

func shellWord(word string) string {
	if plainShellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (p *project) consumersIn(name string) (functions []stack.Function) {
	t := p.template(name)
	if t.err != nil {
		return nil
	}
	all := entrances(t.Template)
	return slices.DeleteFunc(slices.Clone(t.Outline().Functions), func(f stack.Function) bool {
		return !slices.ContainsFunc(all, func(e entrance) bool { return !e.lastResort && slices.Contains(e.consumers, f.ID) })
	})
}

// runnableIn counts the consumers that need no `command`.
func (p *project) runnableIn(name string) int {
	return len(slices.DeleteFunc(p.consumersIn(name), func(f stack.Function) bool {
		return f.Code.Runtime != "" && !isGo(f.Code) && !isNode(f.Code) && !isPython(f.Code)
	}))
}

// resources lists those of a stack that tell which files it is made of.
func resources(s stack.Stack) (all []stack.Resource) {
	for _, f := range s.Functions {
		all = append(all, f.Resource)
	}
	for _, q := range s.Queues {
		all = append(all, q.Resource)
	}
	for _, t := range s.Tables {
		all = append(all, t.Resource)
	}
	return slices.DeleteFunc(all, func(r stack.Resource) bool { return r.Position.File == "" })
}

// nests reports whether a template, as a nested stack or a module, is part of another.
func (p *project) nests(outer, inner string) bool {
	return slices.ContainsFunc(resources(p.template(outer).Outline()), func(r stack.Resource) bool {
		file := p.name(r.Position.File)
		return file == inner || path.Dir(file) == inner && path.Ext(file) == ".tf"
	})
}

// alternativesIn returns a template, unless it is a CDK app that holds one stack several times, as for dev and prod.
// Those are not one deployment, so it then returns each stage, or else each stack.
func (p *project) alternativesIn(name string) []string {
	t := p.template(name)
	if t.err != nil || !template.IsAssembly(p.local(name)) {
		return []string{name}
	}
	// A logical id gets its stack's name before it only where another stack has the same.
	var stacks, stages []string
	repeated := false
	for _, f := range t.Outline().Functions {
		file := p.name(f.Position.File)
		repeated = repeated || strings.Contains(f.ID, "/") && isConsumer(t.Template, f.ID)
		if stages = appendNew(stages, path.Dir(file)); !strings.HasSuffix(file, ".nested.template.json") {
			stacks = appendNew(stacks, file)
		}
	}
	switch {
	case !repeated:
		return []string{name}
	case len(stages) > 1 && !slices.Contains(stages, name):
		return stages
	}
	if stacks = slices.DeleteFunc(stacks, func(name string) bool { return len(p.consumersIn(name)) == 0 }); len(stacks) == 0 {
		return []string{name}
	}
	return stacks
}

// likeness says how much a word in a template's path speaks for production.
var likeness = map[string]int{
	"prod": 2, "production": 2, "prd": 2, "live": 2, "staging": -1, "stage": -1, "stg": -1, "preprod": -1, "uat": -1,
	"dev": -2, "development": -2, "qa": -2, "sandbox": -2, "local": -2, "nonprod": -2, "non": -4, "pre": -3,
	"test": -3, "tests": -3, "example": -3, "examples": -3, "fixtures": -3, "packaged": -4, "pipeline": -1,
}

func likenessOf(name string) (sum int) {
	for _, word := range config.Words(name) {
		sum += likeness[word]
	}
	return sum
}

func (p *project) ranked(names []string) []string {
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(likenessOf(b)-likenessOf(a), p.runnableIn(b)-p.runnableIn(a), strings.Count(a, "/")-strings.Count(b, "/"))
	})
	return names
}

// choiceRemark says why a template was taken, and how to take another.
func choiceRemark(chosen string, all []string) string {
	others := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == chosen })
	if len(others) == 0 {
		return ""
	}
	why := "it is the most like production, and then has the most consumers that can be run"
	if chosen != all[0] {
		why = "it is the first whose handlers ran"
	}
	return fmt.Sprintf("Took %s: %s. Not tested: %s. For one of those, run init with --template.", chosen, why, shortened(others))
}
