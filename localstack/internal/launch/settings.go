package launch

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/testcontainers/testcontainers-go"
)

// DefaultImage is the last release of LocalStack that needs no account.
const DefaultImage = "localstack/localstack:4.14.0"

// The environment variables behind Settings.
const (
	EndpointVariable = "AFTERMATH_LOCALSTACK_ENDPOINT"
	PythonVariable   = "AFTERMATH_LOCALSTACK_PYTHON"
	ImageVariable    = "AFTERMATH_LOCALSTACK_IMAGE"
	TokenVariable    = "LOCALSTACK_AUTH_TOKEN"
)

// Settings say where LocalStack comes from: the first of Endpoint, Python and Image that is set.
type Settings struct {
	Endpoint string
	Python   string
	Image    string
	Token    string
	// Session is equal in the processes that share one LocalStack.
	Session string
}

// FromEnvironment reads the settings. The processes of one `go test` or `ginkgo -p` are one session.
func FromEnvironment() Settings {
	return Settings{
		Endpoint: os.Getenv(EndpointVariable),
		Python:   os.Getenv(PythonVariable),
		Image:    cmp.Or(os.Getenv(ImageVariable), DefaultImage),
		Token:    os.Getenv(TokenVariable),
		Session:  testcontainers.SessionID(),
	}
}

var awsDomains = []string{
	"amazonaws.com", "amazonaws.com.cn", "amazonaws.eu", "amazonwebservices.com.cn", "amazonwebservices.eu", "aws",
	"c2s.ic.gov", "sc2s.sgov.gov", "cloud.adc-e.uk", "csp.hci.ic.gov",
}

// metadataV6 holds the IPv6 addresses of EC2's metadata services. The IPv4 ones are link-local.
var metadataV6 = netip.MustParsePrefix("fd00:ec2::/32")

// checkEndpoint returns the endpoint in its plain form. It looks at the text alone.
func checkEndpoint(endpoint string) (string, error) {
	parsed, err := url.Parse(strings.TrimSpace(endpoint))
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" {
		return "", fmt.Errorf("%s=%q is not a URL such as http://127.0.0.1:4566", EndpointVariable, endpoint)
	}
	host := strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
	address, _ := netip.ParseAddr(host)
	if address.Unmap().IsLinkLocalUnicast() || metadataV6.Contains(address) ||
		slices.ContainsFunc(awsDomains, func(domain string) bool { return strings.HasSuffix("."+host, "."+domain) }) {
		return "", fmt.Errorf("%s=%q is real AWS, which Aftermath never calls: name a LocalStack, or unset it", EndpointVariable, endpoint)
	}
	if strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" || parsed.User != nil {
		return "", fmt.Errorf("%s must hold only a scheme, a host and a port, such as http://127.0.0.1:4566", EndpointVariable)
	}
	return parsed.Scheme + "://" + parsed.Host, nil
}
