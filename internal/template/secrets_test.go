package template

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestNoEchoValuesAreSecretsAndConditionsTellWhatTheyAssumed(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "template.yaml")
	g.Expect(os.WriteFile(path, []byte(`
Parameters:
  Code: {Type: String, NoEcho: true, Default: walnut}
  Given: {Type: String, NoEcho: "true", Default: unused}
  Pair: {Type: CommaDelimitedList, NoEcho: true, Default: "left, right"}
  Open: {Type: String, NoEcho: true}
  Shown: {Type: String, NoEcho: false, Default: public}
  Stage: {Type: String, AllowedValues: [test, prod]}
  Label: {Type: String}
Conditions:
  IsProd: !Equals [!Ref Stage, prod]
Resources:
  Spare: {Type: "AWS::SQS::Queue", Condition: IsProd}
  Named: {Type: "AWS::SQS::Queue", Properties: {QueueName: !Ref Label}}
`), 0o644)).To(Succeed())
	read, err := Read(path, map[string]string{"Given": "lantern"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(read.Secrets()).To(ConsistOf("walnut", "lantern", "left", "right"))
	part, err := read.Reach()
	g.Expect(part.Assumptions, err).To(ConsistOf(`the parameter Stage is taken to be "test"`))
}
