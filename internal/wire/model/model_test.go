package model

import (
	"net/url"
	"regexp"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestEveryServiceUnpacksWithItsShapes(t *testing.T) {
	operations := 0
	for _, file := range archive().File {
		for _, api := range Service(file.Name) {
			operations += len(api.Operations)
			for _, o := range api.Operations {
				if api.Operation(o.Name) != o || o.Output >= len(api.Shapes) || api.IsREST() != (o.Method != "") {
					t.Fatalf("%s:%s is damaged", file.Name, o.Name)
				}
			}
		}
	}
	g := NewWithT(t)
	g.Expect(operations).To(BeNumerically(">", 18_000))
	g.Expect(ServicesByClient()).To(And(HaveKeyWithValue("sesv2", "ses"), HaveKeyWithValue("cloudwatch", "cloudwatch")))
	g.Expect(Service("../lambda")).To(BeEmpty())
}

func TestEveryRouteLeadsToItsOwnOperation(t *testing.T) {
	label := regexp.MustCompile(`\{[^}]*\}`)
	for _, service := range []string{"lambda", "ses", "scheduler", "route53", "cloudfront", "geo-places", "rds-data", "batch"} {
		for _, api := range Service(service) {
			for _, o := range api.Operations {
				u, _ := url.Parse(label.ReplaceAllString(o.Path, "x-1"))
				found, _ := Route(service, o.Method, u)
				if api.IsREST() && (found == nil || found.Name != o.Name && found.Path != o.Path) {
					t.Errorf("%s %s leads to %+v, not to %s", o.Method, o.Path, found, o.Name)
				}
			}
		}
	}
}

func TestLabelsAreNamedAsTheSDKsNameThem(t *testing.T) {
	for _, c := range []struct{ service, path, name, value string }{
		{"mobiletargeting", "/v1/apps/a1/messages", "ApplicationId", "a1"},
		{"route53", "/2013-04-01/hostedzone/Z1/rrset/", "HostedZoneId", "Z1"},
		{"bedrock", "/model/a%3A1%2Fb/converse", "modelId", "a:1/b"},
		{"iot", "/topics/a%2Fb?qos=1", "topic", "a/b"},
	} {
		u, _ := url.Parse(c.path)
		_, labels := Route(c.service, "POST", u)
		NewWithT(t).Expect(labels).To(Equal(map[string]string{c.name: c.value}))
	}
}

func TestMarksTokensAndErrorsAreRead(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Service("geo-places")[0].Operation("Geocode").ReadOnly).To(BeTrue())
	g.Expect(Service("cognito-idp")[0].Operation("AdminDeleteUser").Missing).To(Equal(Error{400, "UserNotFoundException"}))
	g.Expect(Service("codebuild")[0].Operation("StartBuild")).To(And(HaveField("Token.Name", "idempotencyToken"), HaveField("Lapse", 5*time.Minute)))
	g.Expect(Service("iam")[0].Operation("CreateUser").Taken).To(Equal(Error{409, "EntityAlreadyExists"}))
}

func BenchmarkUnpacking(b *testing.B) {
	for _, service := range []string{"states", "lambda", "ec2"} {
		b.Run(service, func(b *testing.B) {
			for b.Loop() {
				unpacked.Delete(service)
				Service(service)
			}
		})
	}
}
