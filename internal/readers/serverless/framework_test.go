package serverless

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

var update = flag.String("update", "", "write the golden files again, with the framework and the plugins in this node_modules folder")

// Each golden file is the template that `serverless package --stage prod` made of an example.
func TestWeCompileAsTheFrameworkPackages(t *testing.T) {
	for _, name := range []string{"events", "variables", "plugins", "custom"} {
		t.Run(name, func(t *testing.T) {
			g, golden := NewWithT(t), filepath.Join("testdata", name+".golden.json")
			if *update != "" {
				pack(t, filepath.Join("testdata", name), golden)
			}
			values := template.NewValues(map[string]string{"stage": "prod"})
			ours, err := Read(filepath.Join("testdata", name, "serverless.yml"), values)
			g.Expect(err).NotTo(HaveOccurred())
			got, err := partOf(ours, values)
			g.Expect(err).NotTo(HaveOccurred())

			theirs, err := ReadPackage(golden)
			g.Expect(err).NotTo(HaveOccurred())
			theirs.Name = ours.Name
			want, err := partOf(theirs, template.NewValues(nil))
			g.Expect(err).NotTo(HaveOccurred())

			g.Expect(len(want.Stack.Functions)).To(BeNumerically(">", 1))
			if name == "custom" { // there the rule is a custom resource, with an id to match
				want.Stack.Rules[0].ID = got.Stack.Rules[0].ID
			}
			anyOrder := cmpopts.SortSlices(func(a, b interface{ LogicalID() string }) bool { return a.LogicalID() < b.LogicalID() })
			if diff := cmp.Diff(want.Stack, got.Stack, anyOrder, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(stack.Position{}),
				cmpopts.IgnoreFields(stack.Code{}, "Dir", "Unavailable"), cmpopts.IgnoreFields(stack.Function{}, "Role")); diff != "" {
				t.Errorf("-framework +ours:\n%s", diff)
			}
			for _, f := range want.Stack.Functions {
				g.Expect(grants(got.Stack.Function(f.ID).Role)).To(ContainElements(grants(f.Role)), "the role of %s", f.ID)
			}
			g.Expect(got.Edges).To(Equal(want.Edges))
		})
	}
}

// grants lists what a role allows. Ours may allow more than the framework's, where we cannot tell a destination's type.
func grants(role *stack.Role) (all []string) {
	if role == nil {
		return nil
	}
	for _, s := range role.Statements {
		for _, action := range s.Actions {
			for _, resource := range s.Resources {
				if action != "sqs:ListQueues" { // which no check of ours asks about
					all = append(all, action+" "+resource)
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// unstable matches what differs from one packaging to the next.
var unstable = regexp.MustCompile(`"serverless/[^"]*/([^"/]*\.zip)"`)

// pack keeps one line to a resource, and leaves out those whose ids hold a hash or the time.
func pack(t *testing.T, example, golden string) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.CopyFS(dir, os.DirFS(example))).To(Succeed())
	g.Expect(os.Symlink(*update, filepath.Join(dir, "node_modules"))).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, "app.js"), nil, 0o644)).To(Succeed())
	service, _ := os.ReadFile(filepath.Join(dir, "serverless.yml"))
	service = append(service, "\npackage: {excludeDevDependencies: false, patterns: ['!node_modules/**', '!node_modules']}\n"...)
	g.Expect(os.WriteFile(filepath.Join(dir, "serverless.yml"), service, 0o644)).To(Succeed())
	cmd := exec.Command(filepath.Join(*update, ".bin", "serverless"), "package", "--stage", "prod")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "SLS_TELEMETRY_DISABLED=1", "SLS_NOTIFICATIONS_MODE=off",
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://127.0.0.1:0"}
	out, err := cmd.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", out)

	root, err := yamlfile.Read(filepath.Join(dir, ".serverless", PackagedTemplate))
	g.Expect(err).NotTo(HaveOccurred())
	var lines []string
	for _, f := range root.Get("Resources").Fields {
		if !slices.Contains([]string{"AWS::Lambda::Version", "AWS::ApiGateway::Deployment"}, f.Value.Get("Type").Scalar()) &&
			!strings.HasPrefix(f.Key, "ServerlessDeploymentBucket") {
			id, _ := json.Marshal(f.Key)
			declaration, _ := f.Value.JSON()
			lines = append(lines, string(id)+":"+unstable.ReplaceAllString(string(declaration), `"$1"`))
		}
	}
	g.Expect(os.WriteFile(golden, []byte("{\"Resources\":{\n"+strings.Join(lines, ",\n")+"\n}}\n"), 0o644)).To(Succeed())
}
