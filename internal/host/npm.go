package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// deploymentTool matches the packages that build or deploy a project. They are large, and are left out unless imported.
var deploymentTool = regexp.MustCompile(`^(aws[-_]cdk.*|@aws-cdk/.*|@aws-solutions-constructs/.*|cdk[-_].*|cdktf.*|constructs|aws[-_]sam[-_]cli|` +
	`sst|serverless|osls|@types/.*|typescript|ts-node|esbuild|projen)$`)

// nodePackage is a package.json of the user's, and what is to be installed for it.
type nodePackage struct {
	dir      string
	project  *nodeProject
	manifest struct {
		Name, Version                                                         string
		Dependencies, OptionalDependencies, DevDependencies, PeerDependencies map[string]string
	}
	// imported are the packages that the handler was seen to need.
	imported map[string]bool
	// whole is set when all that it declares for production is to be installed too.
	whole bool
}

// declared returns the version that the package asks for, or "".
func (p *nodePackage) declared(name string) string {
	m := p.manifest
	for _, section := range []map[string]string{m.Dependencies, m.OptionalDependencies, m.DevDependencies} {
		if version, ok := section[name]; ok {
			return cmp.Or(version, "*")
		}
	}
	return ""
}

// wanted returns the names to install or link.
func (p *nodePackage) wanted() []string {
	names := slices.Collect(maps.Keys(p.imported))
	if p.whole && !p.project.partial {
		declared := slices.AppendSeq(slices.Collect(maps.Keys(p.manifest.Dependencies)), maps.Keys(p.manifest.OptionalDependencies))
		// Functions differ in the SDK clients that they import, and would each need an install of all the rest.
		sdk := slices.DeleteFunc(slices.Collect(maps.Keys(p.manifest.DevDependencies)), func(name string) bool { return !isBundledSDK(name) })
		if slices.ContainsFunc(sdk, func(name string) bool { return p.imported[name] }) {
			declared = append(declared, sdk...)
		}
		names = append(names, slices.DeleteFunc(declared, func(name string) bool {
			return deploymentTool.MatchString(name) || slices.Contains(p.project.unavailable, name)
		})...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// localPath returns the folder or archive on this machine that a dependency stands for, or "". A member of the
// workspace always stands for its folder, which keeps a stranger's package of that name from being installed.
func (p *nodePackage) localPath(name string) string {
	if folder, isMember := p.project.members[name]; isMember {
		return folder
	}
	version := p.declared(name)
	protocol, path, _ := strings.Cut(version, ":")
	if strings.HasPrefix(version, "./") || strings.HasPrefix(version, "../") {
		path = version
	} else if !slices.Contains([]string{"file", "link", "portal"}, protocol) {
		return ""
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.dir, path)
}

// nodeInstall finds out which packages a function lacks, and who declares them.
type nodeInstall struct {
	*nodeBuild
	projects []*nodeProject
	// deployed are the function's own package and its layers', and above are those in the folders over them.
	deployed, above []*nodePackage
	// linked holds links to the packages that the user edits, which must not be cached.
	linked string
}

// installImports installs what the handler lacks, if it is declared or if Lambda would provide it.
// What is installed may import more, so it looks again until nothing is new.
func (b *nodeBuild) installImports(ctx context.Context, source string) error {
	in := &nodeInstall{nodeBuild: b, linked: filepath.Join(b.scratch, "linked", "node_modules")}
	if err := in.readPackages(filepath.Dir(source)); err != nil {
		return err
	}
	present := slices.Clone(b.modules)
	for {
		graph := b.survey(source)
		if err := b.refuseDrivers(graph.packages, nodeDrivers); err != nil {
			return err
		}
		before := in.state()
		if err := in.want(graph); err != nil {
			return err
		}
		if err := in.linkLocalPackages(); err != nil {
			return err
		}
		if slices.Equal(before, in.state()) {
			return ctx.Err()
		}
		b.modules = slices.Clone(present)
		if exists(in.linked) {
			b.modules = append(b.modules, in.linked)
		}
		for _, project := range in.projects {
			modules, err := b.installProject(ctx, project)
			if err != nil {
				return err
			}
			b.modules = append(b.modules, modules...)
		}
	}
}

// state lists all that is wanted so far.
func (in *nodeInstall) state() (all []string) {
	for _, project := range in.projects {
		for _, p := range project.packages {
			for _, name := range p.wanted() {
				all = append(all, filepath.Join(p.dir, name))
			}
		}
	}
	return all
}

func (in *nodeInstall) readPackages(from string) error {
	var own, above []string
	for _, dir := range ancestors(from) {
		if len(dir) >= len(in.dir) {
			own = append(own, dir)
		} else if !within(in.dir, in.scratch) {
			above = append(above, dir)
		}
	}
	deployed, err := in.packagesIn(append(own, in.layerRoots()...))
	if err != nil {
		return err
	}
	if in.above, err = in.packagesIn(above); err != nil {
		return err
	}
	// A function with no package.json of its own is built with the one above it.
	if len(in.above) > 0 && (len(deployed) == 0 || !slices.Contains(own, deployed[0].dir)) {
		deployed = append(deployed, in.above[0])
	}
	if len(deployed) == 0 {
		bare, err := in.packageAt(in.dir)
		if err != nil {
			return err
		}
		deployed = append(deployed, bare)
	}
	in.deployed = deployed
	return nil
}

func (in *nodeInstall) packagesIn(dirs []string) (packages []*nodePackage, err error) {
	for _, dir := range dirs {
		if !isFile(filepath.Join(dir, "package.json")) {
			continue
		}
		p, err := in.packageAt(dir)
		if err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

func (in *nodeInstall) packageAt(dir string) (*nodePackage, error) {
	for _, project := range in.projects {
		if i := slices.IndexFunc(project.packages, func(p *nodePackage) bool { return p.dir == dir }); i >= 0 {
			return project.packages[i], nil
		}
	}
	p := &nodePackage{dir: dir, imported: map[string]bool{}}
	if err := readJSON(filepath.Join(dir, "package.json"), &p.manifest); err != nil {
		return nil, err
	}
	monorepo, err := findWorkspace(dir)
	if err != nil {
		return nil, err
	}
	if !monorepo.holds(dir) {
		monorepo.root = dir
	}
	if i := slices.IndexFunc(in.projects, func(project *nodeProject) bool { return project.root == monorepo.root }); i >= 0 {
		p.project = in.projects[i]
	} else {
		p.project = &nodeProject{workspace: monorepo, near: in.homeOf(dir)}
		in.projects = append(in.projects, p.project)
	}
	p.project.packages = append(p.project.packages, p)
	return p, nil
}

// homeOf returns the folder whose registry settings hold for a package. For code that was unpacked, that is the archive's.
func (in *nodeInstall) homeOf(dir string) string {
	if within(dir, in.scratch) {
		return in.origin()
	}
	return dir
}

// want gives each missing import to the nearest package that declares it.
func (in *nodeInstall) want(graph importGraph) error {
	slices.SortFunc(graph.missing, func(a, b missingImport) int { return cmp.Compare(a.from+a.name, b.from+b.name) })
	needsLibraries := graph.dynamic != ""
	for _, missing := range slices.Compact(graph.missing) {
		candidates, err := in.packagesNear(missing.from)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(candidates, func(p *nodePackage) bool { return p.declared(missing.name) != "" || p.localPath(missing.name) != "" })
		if i < 0 && !in.lambdaProvides(missing.name) {
			// The user's own code may lean on what a declared package brings along.
			needsLibraries = needsLibraries || !strings.Contains(missing.from, "/node_modules/")
			continue
		}
		owner := candidates[max(i, 0)]
		owner.imported[missing.name] = true
		if !isBundledSDK(missing.name) {
			owner.whole, needsLibraries = true, true
		}
	}
	// A library may load another by its name, so the imports alone do not tell what is needed.
	for _, p := range in.deployed {
		lacks := func(name string) bool { return !deploymentTool.MatchString(name) && !in.hasPackage(name) }
		p.whole = p.whole || needsLibraries && slices.ContainsFunc(slices.Collect(maps.Keys(p.manifest.Dependencies)), lacks)
	}
	return nil
}

// packagesNear lists the packages that may declare what a folder's files import, the likeliest first.
func (in *nodeInstall) packagesNear(importer string) (near []*nodePackage, err error) {
	if !strings.Contains(importer+"/", "/node_modules/") && !within(importer, in.scratch) {
		near, err = in.packagesIn(ancestors(importer))
	}
	// An ES module finds its peers only in its own install.
	for _, project := range in.projects {
		if project.installed != "" && within(importer, project.installed) {
			near = append(near, project.packages...)
		}
	}
	return slices.Concat(near, in.deployed, in.above), err
}

// linkLocalPackages links the wanted packages that are folders, and wants what they declare.
func (in *nodeInstall) linkLocalPackages() error {
	for _, project := range in.projects {
		for _, p := range project.packages {
			for _, name := range p.wanted() {
				folder, link := p.localPath(name), filepath.Join(in.linked, name)
				switch {
				case folder == "" || isFile(folder) || exists(link) || !exists(folder) && !p.imported[name]:
					continue
				case !exists(folder):
					return fmt.Errorf("its package.json names the folder %s, which is not there", folder)
				}
				local, err := in.packageAt(folder)
				if err := errors.Join(err, os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(folder, link)); err != nil {
					return err
				}
				local.whole = true
				return in.linkLocalPackages()
			}
		}
	}
	return nil
}

func isBundledSDK(name string) bool {
	return strings.HasPrefix(name, "@aws-sdk/") || strings.HasPrefix(name, "@smithy/")
}

func (b *nodeBuild) lambdaProvides(name string) bool {
	if name == "aws-sdk" {
		return node.releaseOf(b.function.Code.Runtime) <= 16
	}
	return isBundledSDK(name) || strings.HasPrefix(name, "@aws-lambda-powertools/") && slices.ContainsFunc(b.layers, isPowertools)
}

func (b *nodeBuild) hasPackage(name string) bool {
	return exists(filepath.Join(b.dir, "node_modules", name)) ||
		slices.ContainsFunc(b.modules, func(dir string) bool { return exists(filepath.Join(dir, name)) })
}
