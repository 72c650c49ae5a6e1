package host

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// sdkModules come with Lambda's Python, and powertoolsModules with the Powertools layer.
	sdkModules        = []string{"boto3", "botocore", "s3transfer", "jmespath", "dateutil", "urllib3", "six"}
	powertoolsModules = []string{"aws_lambda_powertools", "aws_xray_sdk", "pydantic", "pydantic_settings", "fastjsonschema", "typing_extensions"}
	// distributions holds the modules that are not named after theirs.
	distributions = map[string]string{
		"yaml": "pyyaml", "dateutil": "python_dateutil", "jwt": "pyjwt", "PIL": "pillow", "bs4": "beautifulsoup4", "attr": "attrs",
		"opensearchpy": "opensearch_py",
	}
)

// pythonBuild decides what is installed for a Python function.
type pythonBuild struct {
	*Program
	python interpreter
	// deployed are the function's own project and its layers', and above are the others in the folders over it.
	deployed, above []*pythonProject
	// sites are the folders that have been installed, in the order of search.
	sites []string
}

func (p *Program) newPythonBuild(with interpreter, manifests []string) (*pythonBuild, error) {
	b := &pythonBuild{Program: p, python: with}
	hasOwn := false
	for _, dir := range manifests {
		project, err := readPythonProject(dir)
		if err != nil {
			return nil, err
		}
		isAbove := dir != p.dir && within(p.dir, dir)
		switch {
		case len(project.requirements)+len(project.optional)+len(project.local) == 0:
		case isAbove && hasOwn:
			b.above = append(b.above, project)
		default:
			// A function with no manifest of its own is built with the one above it.
			b.deployed, hasOwn = append(b.deployed, project), hasOwn || within(p.dir, dir)
		}
	}
	return b, nil
}

func (b *pythonBuild) localFolders() (dirs []string) {
	for _, project := range slices.Concat(b.deployed, b.above) {
		dirs = append(dirs, project.local...)
	}
	return dirs
}

// install provides what the handler lacks: all that its project declares for production, since a library may load
// another by name; then what it imports from any other declaration; and last what Lambda and its layers would bring.
func (b *pythonBuild) install(ctx context.Context, survey pythonSurvey) error {
	isLibrary := func(module string) bool { return !slices.Contains(sdkModules, module) }
	var failure error
	if survey.ImportsByName && len(survey.Vendored) == 0 || slices.ContainsFunc(survey.Missing, isLibrary) {
		for _, project := range b.deployed {
			if err := b.installWhole(ctx, project); err != nil {
				failure = cmp.Or(failure, err)
				b.note("only the packages that it imports are installed: %v", err)
			}
		}
	}

	needed := slices.Clone(survey.Missing)
	if b.mayUseSDK(survey) {
		needed = append(needed, "boto3")
	}
	for _, project := range slices.Concat(b.deployed, b.above) {
		var declared []string
		for _, module := range slices.DeleteFunc(slices.Clone(needed), b.provides) {
			declared = append(declared, project.declaring(module)...)
		}
		if err := b.installSome(ctx, project.dir, declared, project.pins()); err != nil {
			// This names what the handler needs, where the whole install may have failed on a tool of no concern.
			return err
		}
	}

	var bundled []string
	for _, module := range slices.DeleteFunc(needed, b.provides) {
		switch {
		case module == "six": // Lambda's SDK came with it, and generated event bindings import it. A newer SDK does not bring it.
			bundled = append(bundled, "six")
		case slices.Contains(sdkModules, module):
			bundled = append(bundled, "boto3")
		case slices.Contains(powertoolsModules, module) && slices.ContainsFunc(b.layers, isPowertools):
			bundled = append(bundled, "aws-lambda-powertools[all]")
		case failure != nil:
			return failure
		}
	}
	return b.installSome(ctx, b.dir, bundled, nil)
}

// mayUseSDK is true if the handler uses any library, or loads a module by name: Lambda bundles the SDK, so they
// use it without declaring it.
func (b *pythonBuild) mayUseSDK(survey pythonSurvey) bool {
	isVendored := func(module string) bool { return slices.Contains(survey.Vendored, strings.Split(module, ".")[0]) }
	isAvailable := func(module string) bool {
		declares := func(p *pythonProject) bool { return p.declaring(module) != nil }
		return slices.Contains(sdkModules, module) || slices.Contains(powertoolsModules, module) ||
			slices.ContainsFunc(slices.Concat(b.deployed, b.above), declares)
	}
	return !isVendored("boto3") &&
		(survey.ImportsByName || len(b.sites) > 0 || slices.ContainsFunc(survey.Missing, isAvailable) ||
			slices.ContainsFunc(survey.Imports, isVendored))
}

func (b *pythonBuild) provides(module string) bool {
	return slices.ContainsFunc(b.sites, func(site string) bool {
		return exists(filepath.Join(site, module)) || exists(filepath.Join(site, module+".py"))
	})
}

// declaring returns the requirement that provides a module, if the project has one.
func (p *pythonProject) declaring(module string) []string {
	name := cmp.Or(distributions[module], strings.ToLower(module))
	names := []string{name, name + "_binary", name + "_python", "python_" + name, "py" + name}
	for _, requirement := range slices.Concat(p.requirements, p.optional) {
		if slices.Contains(names, distribution(requirement)) {
			return []string{hashOption.ReplaceAllString(requirement, "")}
		}
	}
	return nil
}

func (b *pythonBuild) installWhole(ctx context.Context, project *pythonProject) error {
	if project.locker != "" {
		return b.installLocked(ctx, project)
	}
	requirements := slices.DeleteFunc(slices.Clone(project.requirements), func(requirement string) bool {
		return deploymentTool.MatchString(distribution(requirement))
	})
	return b.installSome(ctx, project.dir, requirements, project.constraints)
}
