package wire

import (
	"regexp"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire/model"
)

var versionedPath = regexp.MustCompile(`^/\d{4}-\d\d-\d\d/`)

// identifyREST names a call by its route. One that is newer than the table goes by its HTTP method.
func (c *Call) identifyREST(method string) {
	c.Protocol, c.Operation, c.labels = RESTJSON, method, plain.Object{"path": c.url.Path}
	if c.Service == "cloudfront" || c.Service == "route53" {
		c.Protocol = RESTXML
	}
	operation, labels := model.Route(c.Service, method, c.url)
	if operation == nil {
		return
	}
	c.Operation, c.routed, c.labels = operation.Name, operation, plain.Object{}
	for name, value := range labels {
		c.labels[name] = value
	}
}

// Model returns what AWS's service model says of the call's operation, or nil for one that the table lacks.
func (c *Call) Model() *model.Operation {
	if c.Protocol == RESTJSON || c.Protocol == RESTXML {
		return c.routed
	}
	target, _, _ := cutLast(c.header.Get("X-Amz-Target"), ".")
	var found *model.Operation
	for _, api := range model.Service(c.Service) {
		named := api.Version == c.Form.Get("Version") || target != "" && api.Target == target
		if operation := api.Operation(c.Operation); operation != nil && !api.IsREST() && (found == nil || named) {
			found = operation
		}
	}
	return found
}

// Token returns the idempotency token that the model gives the call, and the field of Input that holds it, if one does.
func (c *Call) Token() (token, field string) {
	operation := c.Model()
	switch {
	case operation == nil || operation.Token.Name == "":
		return "", ""
	case operation.Token.In == model.Header:
		return c.header.Get(operation.Token.WireName()), ""
	}
	if token := plain.Text(c.Input(), operation.Token.Name); token != "" {
		return token, operation.Token.Name
	}
	return plain.Text(c.Input(), operation.Token.WireName()), operation.Token.WireName()
}
