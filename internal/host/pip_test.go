package host

import (
	"maps"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/testenv"
)

// pythonShop is a function that declares one package, and leaves the SDK to Lambda.
func pythonShop(more map[string]string) map[string]string {
	files := map[string]string{
		"src/requirements.txt": "word",
		"src/app.py":           "import boto3, word\ndef handler(event, context): return word.word + ', ' + boto3.word",
	}
	maps.Copy(files, more)
	return files
}

const signedIn = "http://me:${TOKEN}@ADDRESS/simple"

func TestPythonPackagesComeOnlyFromTheProjectsIndex(t *testing.T) {
	testenv.Need(t, "python3")
	const allPrivate = "^private 1.0.0, private 1.0.0$"
	for name, c := range map[string]struct {
		tool  string
		files map[string]string
		want  string
		// public is what the default index may be asked.
		public string
	}{
		"an option in an included file": {
			files: map[string]string{"src/requirements.txt": "-r ../base.txt\nword", "base.txt": "--index-url " + signedIn}, want: allPrivate,
		},
		"a package that the index lacks": {
			files: map[string]string{"src/requirements.txt": "-i " + signedIn + "\nabsent", "src/app.py": "import absent"},
			want:  "(?s)cannot install absent.*src/requirements.txt.*private",
		},
		"a token that is not set": {
			files: map[string]string{"src/requirements.txt": "-i http://me:${NO_TOKEN}@ADDRESS/simple\nword"}, want: "NO_TOKEN.*no other index",
		},
		"an included file that is not there": {files: map[string]string{"src/requirements.txt": "-r private.txt\nword"}, want: "names private.txt"},
		"uv's default index, above an export": {
			tool: "uv", want: allPrivate,
			files: map[string]string{"pyproject.toml": "[[tool.uv.index]]\nname = 'our-shop'\nurl = 'PRIVATE/simple'\ndefault = true"},
		},
		"uv's index for one package": {
			tool: "uv", want: "^private 1.0.0, public 1.9.0$", public: "boto3",
			files: map[string]string{"src/requirements.txt": "", "pyproject.toml": "[project]\nname = 'app'\ndependencies = ['word']\n" +
				"[tool.uv]\nsources = {word = {index = 'our-shop'}}\nindex = [{name = 'our-shop', url = 'PRIVATE/simple', explicit = true}]"},
		},
		"Poetry's primary source": {
			tool: "uv", want: allPrivate,
			files: map[string]string{"src/requirements.txt": "", "pyproject.toml": "[tool.poetry]\ndependencies = {python = '^3.9', word = '^1.0'}\n" +
				"source = [{name = 'our-shop', url = 'PRIVATE/simple'}]"},
		},
		"Pipenv's source": {
			tool: "uv", want: allPrivate,
			files: map[string]string{"src/requirements.txt": "", "Pipfile": "[[source]]\nname = 'x'\nurl = '" + signedIn + "'\n[packages]\nword = '*'"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.tool != "" {
				testenv.Need(t, c.tool)
			}
			g, r := NewWithT(t), newRegistries(t, "word", "boto3")
			t.Setenv("UV_INDEX_OUR_SHOP_USERNAME", "me")
			t.Setenv("UV_INDEX_OUR_SHOP_PASSWORD", registryToken)
			answer := r.answer(pythonCode("app.handler"), r.project(pythonShop(c.files)))
			g.Expect(answer).To(And(MatchRegexp(c.want), Not(ContainSubstring(registryToken))))
			if c.public == "" {
				g.Expect(r.public.requests()).To(BeEmpty())
			} else {
				g.Expect(r.public.requests()).To(HaveEach(ContainSubstring(c.public)))
			}
			g.Expect(leaks()).To(BeEmpty())
		})
	}
}

func TestEachPythonLockfileHoldsForIndirectPackages(t *testing.T) {
	for tool, files := range map[string]map[string]string{
		"uv": {"pyproject.toml": "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['word', 'boto3']\n" +
			"[dependency-groups]\ndev = ['tool']\n[[tool.uv.index]]\nname = 'shop'\nurl = 'PRIVATE/simple'\ndefault = true"},
		"poetry": {"pyproject.toml": "[tool.poetry]\npackage-mode = false\ndependencies = {python = '^3.9', word = '^1.0', boto3 = '*'}\n" +
			"group.dev.dependencies = {tool = '*'}\nsource = [{name = 'shop', url = 'PRIVATE/simple'}]"},
		"pipenv": {"Pipfile": "[[source]]\nname = 'shop'\nverify_ssl = false\nurl = '" + signedIn + "'\n" +
			"[packages]\nword = '*'\nboto3 = '*'\n[dev-packages]\ntool = '*'"},
	} {
		t.Run(tool, func(t *testing.T) {
			program := testenv.Need(t, tool)
			g, r := NewWithT(t), newRegistries(t, "inner", "boto3", "tool")
			for _, prefix := range []string{"UV_INDEX", "POETRY_HTTP_BASIC"} {
				t.Setenv(prefix+"_SHOP_USERNAME", "me")
				t.Setenv(prefix+"_SHOP_PASSWORD", registryToken)
			}
			r.private.publish(release{"word", "1.0.0", "inner"})
			files["src/requirements.txt"] = ""
			dir := r.project(pythonShop(files))
			must(cold.runTool(t.Context(), dir, []string{"UV_PYTHON_DOWNLOADS=never", "VIRTUALENV_NO_PERIODIC_UPDATE=1"}, program, "lock"))
			r.private.publish(release{name: "inner", version: "1.1.0"})
			before := filesUnder(dir)

			code := pythonCode("app.handler")
			code.Dir = filepath.Join(dir, "src")
			prepared := must(r.host.Prepare(t.Context(), function(code)))
			g.Expect(prepared.Notes()).NotTo(ContainElement(ContainSubstring("only the packages")))
			g.Expect(r.answer(code, dir)).To(Equal("private 1.0.0 with private 1.0.0, private 1.0.0"))
			g.Expect(r.public.requests()).To(BeEmpty())
			g.Expect(filesUnder(dir)).To(Equal(before))
			g.Expect(leaks()).To(BeEmpty())
		})
	}
}

func TestAllThatIsDeclaredIsInstalledAndWhatCannotBeIsNoted(t *testing.T) {
	testenv.Need(t, "python3")
	g, r := NewWithT(t), newRegistries(t, "word", "plugin", "boto3", "six")
	g.Expect(r.answer(pythonCode("app.handler"), r.project(map[string]string{
		"src/requirements.txt": "word\nplugin\nboto3\naws-cdk-lib",
		"src/app.py":           "import six, word\ndef handler(event, context): return eval('__import__(\"plugin\").word')",
	}))).To(Equal("public 1.9.0"))

	code := pythonCode("app.handler")
	code.Dir = filepath.Join(r.project(pythonShop(map[string]string{"src/requirements.txt": "word\nboto3\nabsent"})), "src")
	g.Expect(must(r.host.Prepare(t.Context(), function(code))).Notes()).To(ContainElement(MatchRegexp("only the packages that it imports.*absent")))

	g.Expect(r.answer(pythonCode("app.handler"), r.project(map[string]string{
		"src/requirements.txt": "absent-linter\nabsent", "src/app.py": "import absent",
	}))).To(ContainSubstring("cannot install absent: "))
}

func TestAModuleIsFoundUnderItsDistributionsUsualNames(t *testing.T) {
	for _, requirement := range []string{"word==1", "Word-binary==1", "word-python==1", "python-word==1", "PyWord==1"} {
		project := pythonProject{requirements: []string{"sword==1", requirement}}
		NewWithT(t).Expect(project.declaring("word")).To(ConsistOf(requirement))
	}
}

func TestPoetrysAndPipenvsVersionsBecomeRequirements(t *testing.T) {
	dir := project(t, map[string]string{"pyproject.toml": `[tool.poetry.dependencies]
python = "^3.9"
a = "^0.2.1"
b = {version = "~1.2", extras = ["x", "y"]}
c = "1.0"
d = {git = "https://git.test/d", tag = "v1"}
e = {path = "lib"}`})
	p := must(readPythonProject(dir))
	g := NewWithT(t)
	g.Expect(p.requirements).To(Equal([]string{"a>=0.2.1,==0.2.*", "b[x,y]>=1.2,==1.2.*", "c==1.0", "d @ git+https://git.test/d@v1"}))
	g.Expect(p.local).To(ContainElement(filepath.Join(dir, "lib")))
	g.Expect(readPythonProject(project(t, map[string]string{"Pipfile": "\n[packages"}))).Error().To(MatchError(ContainSubstring("Pipfile:2")))
}
