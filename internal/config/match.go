package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/internal/wire/model"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

var (
	httpMatch = regexp.MustCompile(`^([A-Z*]+)\s+((?:https?://|[a-z]*\*)\S*)$`)
	awsMatch  = regexp.MustCompile(`^(?:([a-z0-9*-]+):([A-Za-z0-9*]+)|\*)(\s+\S.*)?$`)
	origin    = regexp.MustCompile(`^(https?)://([^/?]*)`)
	// urlPlaceholder is how other tools write a part of a URL that varies.
	urlPlaceholder = regexp.MustCompile(`\$\{|/(\{\w+\}|:[a-zA-Z]\w*)(/|$)`)

	methods = strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS QUERY PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK " +
		"REPORT SEARCH MERGE PURGE")
	// iamActions are the names that calls go by besides those of their operations.
	iamActions = map[string][]string{
		"s3": {"ListBucket", "ListAllMyBuckets", "ListBucketVersions"}, "lambda": {"InvokeFunction"},
	}
	// byURL lists the services whose calls count as plain HTTP.
	byURL = []string{"execute-api:Invoke", "appsync:GraphQL", "lambda:InvokeFunctionUrl", "es:ESHttp*", "aoss:APIAccessAll"}
)

// checkMatch refuses a pattern that no call could fit.
func (l *loader) checkMatch(p keyPath, match string) error {
	match = strings.TrimSpace(match)
	var flaw string
	if parts := httpMatch.FindStringSubmatch(match); parts != nil {
		flaw = flawOfURL(parts[1], parts[2])
	} else if parts := awsMatch.FindStringSubmatch(match); parts != nil {
		flaw = flawOfAction(parts[1], parts[2])
	} else {
		return l.errorAt(p, "%s is a method and a URL, as in POST https://example.com/*, or an IAM action and "+
			"optionally a resource, as in dynamodb:PutItem Orders; %q is neither", p[len(p)-1], match)
	}
	if flaw != "" {
		return l.errorAt(p, "%q can never match: %s", match, flaw)
	}
	return nil
}

func matchesOneOf(pattern string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return wildcard.Match(pattern, name) })
}

func flawOfURL(method, url string) string {
	scheme, host := "", "*"
	if parts := origin.FindStringSubmatch(url); parts != nil {
		scheme, host = parts[1], parts[2]
	}
	named, _, _ := strings.Cut(host, "*") // what follows a star may be in the path
	switch {
	case !matchesOneOf(method, methods):
		return fmt.Sprintf("there is no method %s%s", method, yamlfile.Hint(method, methods))
	case host == "":
		return "the URL has no host"
	case named != strings.ToLower(named):
		return "write the host in lower case"
	case strings.Contains(named, "@"):
		return "leave out the user and password before the host"
	case scheme == "https" && strings.HasSuffix(named, ":443"), scheme == "http" && strings.HasSuffix(named, ":80"):
		return "leave out the scheme's own port"
	case strings.Contains(url, "#"):
		return "what follows # is never sent"
	case urlPlaceholder.MatchString(url):
		return "write * for the part that varies"
	}
	return ""
}

// flawOfAction checks an action against the table of operations. A pattern with a star may be for one that is newer.
func flawOfAction(service, operation string) string {
	if service == "" || strings.Contains(service, "*") {
		return ""
	}
	if slices.ContainsFunc(byURL, func(action string) bool { return wildcard.Match(action, service+":"+operation) }) {
		return "that call is plain HTTP, so give its method and URL"
	}
	apis := model.Service(service)
	if len(apis) == 0 {
		return flawOfService(service, operation)
	}
	names := slices.Clone(iamActions[service])
	for _, api := range apis {
		for _, o := range api.Operations {
			names = append(names, o.Name)
			if o.Method != "" && o.Method == operation && service != "s3" {
				return "" // a REST call also goes by its method
			}
		}
	}
	known := slices.Contains([]string{"dynamodb", "s3", "sqs", "sns"}, service) // which refuse what is newer
	if matchesOneOf(operation, names) || strings.Contains(operation, "*") && !known {
		return ""
	}
	if near := yamlfile.Nearest(operation, names); near != "" || known {
		return fmt.Sprintf("%s has no operation %s%s", service, operation, yamlfile.Hint(operation, names))
	}
	return fmt.Sprintf("%s has no operation %s; if it is newer than Aftermath, end it with *", service, operation)
}

func flawOfService(service, operation string) string {
	byClient := model.ServicesByClient()
	// The clients of JavaScript and Go whose names are far from boto3's.
	maps.Copy(byClient, map[string]string{"sfn": "states", "eventbridge": "events", "cognitoidentityprovider": "cognito-idp"})
	for client, prefix := range byClient {
		if strings.ReplaceAll(client, "-", "") == strings.ReplaceAll(service, "-", "") {
			return fmt.Sprintf("IAM calls that service %s, so write %s:%s", prefix, prefix, operation)
		}
	}
	if services := slices.Sorted(maps.Values(byClient)); yamlfile.Nearest(service, services) != "" {
		return "there is no service " + service + yamlfile.Hint(service, services)
	}
	return "there is no service " + service + "; if it is newer than Aftermath, end its name with *"
}
