// Package model is the table of AWS's operations: their routes, marks, tokens, errors and output shapes. It is
// generated from the service models in botocore (see NOTICE), and a service is unpacked when it is first called.
package model

import (
	"archive/zip"
	_ "embed"
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"
)

//go:generate sh -c "go run ./generate $(python3 -c 'import botocore; print(botocore.__path__[0])') table.zip"

// table holds a JSON list of APIs under each service's name, and the name of each SDK client's service under Clients.
//
//go:embed table.zip
var table string

// Clients is the table's one entry that is not a service.
const Clients = "_clients"

// API is what one SDK client calls. Some services have several, as SES has its first and second versions.
type API struct {
	// Protocol is rest-json, rest-xml, query, ec2, or json for those that name the operation in a header or path.
	Protocol string `json:"protocol"`
	// Version and Target tell the APIs of one service apart, in the query and the JSON protocols.
	Version    string       `json:"version"`
	Target     string       `json:"target,omitempty"`
	Operations []*Operation `json:"operations"`
	// Shapes are referred to by index. The first is a structure with no members.
	Shapes []Shape `json:"shapes"`
}

// Operation is one call of an API.
type Operation struct {
	API  *API   `json:"-"`
	Name string `json:"n"`
	// Method and Path route a REST call. In the path, {Name} takes one segment and {Name+} several.
	Method string `json:"m,omitempty"`
	Path   string `json:"p,omitempty"`
	// ReadOnly and Idempotent are the model's own marks, which most operations lack.
	ReadOnly   bool `json:"r,omitempty"`
	Idempotent bool `json:"i,omitempty"`
	// Forgiving is set where the documentation says that acting on something that is gone succeeds.
	Forgiving bool `json:"f,omitempty"`
	// Token is the input that deduplicates the call, and Lapse how long the documentation says that it holds.
	Token  Member        `json:"t,omitzero"`
	Lapse  time.Duration `json:"l,omitempty"`
	Output int           `json:"o,omitempty"`
	// Missing, Taken and Mismatch are its errors for a thing that is not there, a name that is in use, and a known
	// token with other parameters.
	Missing  Error `json:"a,omitzero"`
	Taken    Error `json:"b,omitzero"`
	Mismatch Error `json:"c,omitzero"`
}

// Error is an error that an operation may answer with. The zero value is none.
type Error struct {
	Status int    `json:"s"`
	Code   string `json:"c"`
}

// Kind is the type of a shape.
type Kind int

// The kinds of shape.
const (
	Structure Kind = iota
	Union
	List
	Map
	String
	Number
	Boolean
	Timestamp
	Blob
	Document
	// Stream is a stream of events.
	Stream
)

// Shape is the type of a value.
type Shape struct {
	Kind Kind `json:"k,omitempty"`
	// Members are a structure's or union's, a list's one, or a map's key and value.
	Members []Member `json:"m,omitempty"`
	// Usual is the value of an enumeration that says that all went well, or else its first.
	Usual string `json:"u,omitempty"`
	// ISO is set on a timestamp that JSON holds as text.
	ISO bool `json:"i,omitempty"`
}

// Location is where in an HTTP message a member goes.
type Location int

// The locations. A Payload is the whole body.
const (
	Body Location = iota
	Payload
	Header
	Query
	Elsewhere
)

// Member is a field of a shape.
type Member struct {
	Name string `json:"n,omitempty"`
	// Alias is its name on the wire, where that differs.
	Alias    string   `json:"w,omitempty"`
	In       Location `json:"i,omitempty"`
	Shape    int      `json:"s,omitempty"`
	Required bool     `json:"r,omitempty"`
	// Flat is set on a list or map that XML writes without an element around it.
	Flat bool `json:"f,omitempty"`
}

// WireName returns the name that the member is sent under.
func (m Member) WireName() string {
	if m.Alias != "" {
		return m.Alias
	}
	return m.Name
}

// IsREST reports whether the API's operations are told by their method and path.
func (a *API) IsREST() bool { return strings.HasPrefix(a.Protocol, "rest-") }

// Operation returns the operation of that name, or nil.
func (a *API) Operation(name string) *Operation {
	i, found := slices.BinarySearchFunc(a.Operations, name, func(o *Operation, name string) int { return strings.Compare(o.Name, name) })
	if !found {
		return nil
	}
	return a.Operations[i]
}

var (
	archive  = sync.OnceValue(func() *zip.Reader { return must(zip.NewReader(strings.NewReader(table), int64(len(table)))) })
	unpacked sync.Map
)

// Service returns the APIs of the service with an IAM prefix. There are none for one that the table lacks.
func Service(name string) []*API {
	if apis, ok := unpacked.Load(name); ok {
		return apis.([]*API)
	}
	var apis []*API
	if name == Clients || !read(name, &apis) {
		return nil
	}
	for _, api := range apis {
		for _, operation := range api.Operations {
			operation.API = api
		}
	}
	unpacked.Store(name, apis)
	return apis
}

// ServicesByClient returns the IAM prefix behind each of boto3's client names.
func ServicesByClient() (services map[string]string) {
	read(Clients, &services)
	return services
}

func read(name string, into any) (found bool) {
	data, err := fs.ReadFile(archive(), name)
	if err != nil {
		return false
	}
	return must(true, json.Unmarshal(data, into))
}

// must is for errors that only a damaged table could cause, and a test unpacks all of it.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// IAMPrefix returns the service that a signing or host name stands for.
func IAMPrefix(name string) string {
	switch name {
	case "monitoring":
		return "cloudwatch"
	case "email":
		return "ses"
	case "iotdata":
		return "iot"
	case "queue":
		return "sqs"
	case "s3express", "s3-object-lambda", "s3-outposts":
		return "s3"
	}
	return name
}
