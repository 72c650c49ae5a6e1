package host

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/testenv"
)

const scopedNpmrc = "; ours\r\n@shop:registry=PRIVATE\r\n//ADDRESS/:_authToken=${TOKEN}\r\n"

func nodeShop(more map[string]string) map[string]string {
	files := map[string]string{
		"src/package.json": `{"name": "app", "dependencies": {"@shop/word": "^1.0.0"}}`,
		"src/app.js":       "exports.handler = async () => require('@shop/word')",
	}
	maps.Copy(files, more)
	return files
}

func TestNodePackagesComeOnlyFromTheProjectsRegistry(t *testing.T) {
	testenv.Need(t, "npm")
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"a scope at the root of a workspace": {
			map[string]string{".npmrc": "\uFEFF" + scopedNpmrc, "package.json": `{"workspaces": ["src"]}`}, "^private 1.0.0$",
		},
		"the SDK that Lambda would bring": {map[string]string{
			"src/.npmrc": "registry=PRIVATE\n//ADDRESS/:_authToken=${TOKEN}", "src/app.js": "exports.handler = async () => require('@aws-sdk/client-sqs')",
		}, "^private 1.0.0$"},
		"a token that is not set": {
			map[string]string{"src/.npmrc": "@shop:registry=PRIVATE\n//ADDRESS/:_authToken=${NO_TOKEN}"},
			"(?s)cannot install @shop/word.*NO_TOKEN.*src/.npmrc.*private",
		},
		"an address that is not set": {map[string]string{".npmrc": "@shop:registry=${NO_URL}"}, "NO_URL.*no other registry"},
		"a package manager that the registry lacks": {
			map[string]string{"src/.npmrc": "registry=PRIVATE\n//ADDRESS/:_authToken=${TOKEN}", "src/pnpm-lock.yaml": "lockfileVersion: 5.4"},
			"(?s)cannot install @shop/word.*pnpm",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, r := NewWithT(t), newRegistries(t, "@shop/word", "@aws-sdk/client-sqs")
			g.Expect(r.answer(nodeCode("app.handler"), r.project(nodeShop(c.files)))).To(MatchRegexp(c.want))
			g.Expect(r.public.requests()).To(BeEmpty())
			g.Expect(leaks()).To(BeEmpty())
		})
	}
}

func TestAnInstallFromOneRegistryIsNotReusedForAnother(t *testing.T) {
	testenv.Need(t, "npm")
	testenv.Need(t, "python3")
	g, r := NewWithT(t), newRegistries(t, "@shop/word", "word")
	g.Expect(r.answer(nodeCode("app.handler"), r.project(nodeShop(nil)))).To(Equal("public 1.9.0"))
	g.Expect(r.answer(nodeCode("app.handler"), r.project(nodeShop(map[string]string{".npmrc": scopedNpmrc})))).To(Equal("private 1.0.0"))

	r.private.publish(release{name: "boto3", version: "1.0.0"})
	r.public.publish(release{name: "boto3", version: "1.9.0"})
	g.Expect(r.answer(pythonCode("app.handler"), r.project(pythonShop(nil)))).To(Equal("public 1.9.0, public 1.9.0"))
	withConfig := pythonShop(map[string]string{"pip.conf": "\uFEFF[global]\r\nindex-url = http://me:" + registryToken + "@ADDRESS/simple\r\n"})
	g.Expect(r.answer(pythonCode("app.handler"), r.project(withConfig))).To(Equal("private 1.0.0, private 1.0.0"))
}

func TestEachManagersSettingsAreRead(t *testing.T) {
	t.Setenv("TOKEN", "t")
	t.Setenv("HOME", t.TempDir())
	want := map[string]string{"@shop:registry": "https://r.test/npm/", "//r.test/npm/:_authToken": "${TOKEN}"}
	for name, files := range map[string]map[string]string{
		"the nearest wins": {
			".npmrc":     "@shop:registry=https://far.test\n//r.test/npm/:_authToken=\"${TOKEN}\"\nprefix=/elsewhere",
			"src/.npmrc": "# @shop:registry=https://old.test\n@shop:registry = https://r.test/npm/ ; ours",
		},
		"yarn 1": {".yarnrc": `"@shop:registry" "https://r.test/npm/"`, ".npmrc": "//r.test/npm/:_authToken=${TOKEN}"},
		"yarn 4": {".yarnrc.yml": "npmScopes:\n  shop: {npmRegistryServer: '${URL:-https://r.test/npm/}', npmAuthToken: '${TOKEN}'}"},
		"pnpm":   {"pnpm-workspace.yaml": "registries: {'@shop': 'https://r.test/npm/'}", ".npmrc": "//r.test/npm/:_authToken=${TOKEN}"},
	} {
		dir := project(t, files)
		settings := must(readNpmSettings([]string{filepath.Join(dir, "src"), dir}, false))
		NewWithT(t).Expect(settings.values).To(Equal(want), name)
	}
}

func TestEachNodeLockfileHoldsForIndirectPackages(t *testing.T) {
	testenv.Dear(t, "fetches and runs four package managers")
	testenv.Need(t, "npm")
	for name, m := range map[string]packageManager{"npm": npm, "pnpm": pnpm, "yarn 1": yarnClassic, "yarn 4": yarnModern} {
		t.Run(name, func(t *testing.T) {
			testenv.Need(t, m.program)
			b := &nodeBuild{Program: &Program{host: cold, scratch: t.TempDir()}}
			program, err := b.findManager(t.Context(), m, npmSettings{})
			if err != nil {
				testenv.Missing(t, "needs a package registry: "+err.Error())
			}
			t.Setenv("PATH", filepath.Dir(program)+string(os.PathListSeparator)+os.Getenv("PATH"))
			g, r := NewWithT(t), newRegistries(t, "@shop/inner", "@shop/tool")
			r.private.publish(release{"@shop/word", "1.0.0", "@shop/inner"})
			dir := r.project(nodeShop(map[string]string{
				"package.json":        `{"private": true, "workspaces": ["src", "lib"], "devDependencies": {"@shop/tool": "1"}}`,
				"pnpm-workspace.yaml": "packages: [src, lib]",
				"src/package.json":    `{"name": "app", "version": "1.0.0", "dependencies": {"lib": "` + memberVersion(m) + `"}}`,
				"src/app.js":          "exports.handler = async () => require('lib')",
				"lib/package.json":    `{"name": "lib", "version": "1.0.0", "dependencies": {"@shop/word": "^1.0.0"}}`,
				"lib/index.js":        "module.exports = require('@shop/word')",
				".npmrc":              "@shop:registry=PRIVATE\nalways-auth=true\n//ADDRESS/:_authToken=" + registryToken,
				".yarnrc.yml":         "unsafeHttpWhitelist: [127.0.0.1]\nnpmScopes: {shop: {npmRegistryServer: 'PRIVATE', npmAuthToken: '${TOKEN}'}}",
			}))
			must(cold.runTool(t.Context(), dir, m.env, append([]string{program}, m.arguments...)...))
			for _, folder := range []string{".", "src", "lib"} {
				g.Expect(os.RemoveAll(filepath.Join(dir, folder, "node_modules"))).To(Succeed())
			}
			r.private.publish(release{name: "@shop/inner", version: "1.1.0"})

			g.Expect(r.answer(nodeCode("app.handler"), dir)).To(Equal("private 1.0.0 with private 1.0.0"))
			g.Expect(r.public.requests()).To(BeEmpty())
			g.Expect(leaks()).To(BeEmpty())
			g.Expect(filepath.Glob(os.Getenv("AFTERMATH_CACHE")+"/node/*/node_modules/@shop/tool")).To(BeEmpty(), "it is not for production")
		})
	}
}

func memberVersion(m packageManager) string {
	if m.program == "pnpm" {
		return "workspace:*"
	}
	return "*"
}

func TestADeclaredPackageThatIsLoadedByNameIsInstalled(t *testing.T) {
	testenv.Need(t, "npm")
	g, r := NewWithT(t), newRegistries(t, "word", "plugin")
	g.Expect(r.answer(nodeCode("app.handler"), r.project(map[string]string{
		"src/package.json": `{"dependencies": {"word": "1", "plugin": "1", "aws-cdk-lib": "2"}}`,
		"src/app.js":       "require('word'); exports.handler = async () => module['require']('plug' + 'in'.trim())",
	}))).To(Equal("public 1.9.0"))
	g.Expect(r.public.requests()).NotTo(ContainElement("/aws-cdk-lib"))
}

func TestFunctionsThatDifferInTheirSDKClientsShareAnInstall(t *testing.T) {
	wanted := func(imported string) []string {
		p := nodePackage{project: &nodeProject{}, whole: true, imported: map[string]bool{imported: true}}
		p.manifest.Dependencies = map[string]string{"word": "1"}
		p.manifest.DevDependencies = map[string]string{"@aws-sdk/client-s3": "3", "@aws-sdk/client-sqs": "3", "jest": "1"}
		return p.wanted()
	}
	g, all := NewWithT(t), []string{"@aws-sdk/client-s3", "@aws-sdk/client-sqs", "word"}
	g.Expect([][]string{wanted("@aws-sdk/client-s3"), wanted("@aws-sdk/client-sqs"), wanted("word")}).To(Equal([][]string{all, all, {"word"}}))
}

func TestOnePackageThatCannotBeHadDoesNotTakeTheOthersWithIt(t *testing.T) {
	testenv.Need(t, "npm")
	g, r := NewWithT(t), newRegistries(t, "word", "plugin")
	code := nodeCode("app.handler")
	dir := r.project(map[string]string{
		"src/package.json": `{"dependencies": {"word": "1", "plugin": "1", "absent": "1"}}`,
		"src/app.js":       "require('word'); exports.handler = async () => module['require']('plug' + 'in'.trim())",
	})
	g.Expect(r.answer(code, dir)).To(Equal("public 1.9.0"))
	code.Dir = dir + "/src"
	g.Expect(must(r.host.Prepare(t.Context(), function(code))).Notes()).To(ContainElement(ContainSubstring("absent, which it does not import, is left out")))
}
