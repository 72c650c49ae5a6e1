package config

import (
	"encoding/json"
	"time"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// file is aftermath.yaml. The published JSON Schema is generated from these structs and their tags.
type file struct {
	Template       string                      `json:"template,omitempty" jsonschema:"The template file, CDK output folder, Terraform root module or serverless.yml. By default, the one in this folder."`
	Parameters     map[string][]scalar         `json:"parameters,omitempty" jsonschema:"Values for parameters, variables and the stage, and for open values by their names."`
	Terraform      terraform                   `json:"terraform,omitzero" jsonschema:"Which deployment of a Terraform root module to read."`
	Work           []work                      `json:"work" jsonschema:"Where items enter the stack, and what they look like."`
	Tables         map[string][]*yamlfile.Node `json:"tables,omitempty" jsonschema:"Rows that are present before every run, by table."`
	ExternalTables map[string]externalTable    `json:"externalTables,omitempty" jsonschema:"Tables that the template does not define, by an id of your choice."`
	Objects        []object                    `json:"objects,omitempty" jsonschema:"S3 objects that are present before every run."`
	Totals         []string                    `json:"totals,omitempty" jsonschema:"Table.attribute: sums that must grow by the amounts of the completed items."`
	Invariants     []businessRule              `json:"invariants,omitempty" jsonschema:"Your own rules, which must hold at the end of every run."`
	Quarantine     []string                    `json:"quarantine,omitempty" jsonschema:"Resources where the handler itself parks items."`
	RetryHorizon   time.Duration               `json:"retryHorizon,omitempty" jsonschema:"How late a duplicate, resend or redrive may come. By default, 15m."`
	Stubs          []stub                      `json:"stubs,omitempty" jsonschema:"Canned answers to a handler's calls. The first that matches wins."`
	Effects        []effect                    `json:"effects,omitempty" jsonschema:"Overrides of how writes are judged. The first that matches wins."`
	Services       map[string]service          `json:"services,omitempty" jsonschema:"How hosts outside AWS treat a call, by host. It overrides a built-in profile."`
	Functions      map[string]function         `json:"functions,omitempty" jsonschema:"Settings by function. Those under * hold for all."`
	Accept         []acceptance                `json:"accept,omitempty" jsonschema:"Known findings that do not fail the gate."`
}

type terraform struct {
	VarFiles  []string `json:"varFiles,omitempty" jsonschema:"Files of variables, as -var-file takes them. A later one wins."`
	Workspace string   `json:"workspace,omitempty" jsonschema:"The value of terraform.workspace. By default, default."`
}

// scalar is text that may be written as a number or a boolean.
type scalar string

type work struct {
	To         string            `json:"to,omitempty" jsonschema:"A queue, topic, bus or Kinesis stream, a table with a stream, a bucket with a notification, or a function to invoke asynchronously."`
	Key        string            `json:"key,omitempty" jsonschema:"For a bucket: the sample's key, which holds its id or group."`
	Sample     *yamlfile.Node    `json:"sample,omitempty" jsonschema:"One message, or the path of a JSON file that holds one. For a bus: source, detail-type and detail. For a table: a row. For a bucket: the object's body."`
	ID         string            `json:"id,omitempty" jsonschema:"The dotted path of the work id in the sample."`
	Group      string            `json:"group,omitempty" jsonschema:"The path of the FIFO message group, or of the entity that version or the steps belong to."`
	Version    string            `json:"version,omitempty" jsonschema:"The path of a number or ISO 8601 time that grows from item to item. The highest must win."`
	Amount     string            `json:"amount,omitempty" jsonschema:"The path of a number that the ledger sums."`
	Unique     []string          `json:"unique,omitempty" jsonschema:"The paths of more fields that differ from item to item."`
	Attributes map[string]scalar `json:"attributes,omitempty" jsonschema:"String message attributes, for a queue or topic."`
	Guessed    bool              `json:"guessed,omitempty" jsonschema:"The sample is invented, in whole or in part. The scope says so until you take this out."`
	Steps      steps             `json:"steps,omitempty" jsonschema:"In place of a sample: one entity's events, in the order in which they happen."`
}

// steps take from their entry any setting that they leave out.
type steps []work

type externalTable struct {
	Name    string                   `json:"name,omitempty" jsonschema:"The name that the handler uses. By default, the value of the parameter or import called as this entry is, or else the entry's id."`
	Key     key                      `json:"key"`
	Indexes map[string]externalIndex `json:"indexes,omitempty" jsonschema:"Secondary indexes, by name."`
	TTL     string                   `json:"ttl,omitempty" jsonschema:"The time-to-live attribute."`
}

type key struct {
	Partition string `json:"partition" jsonschema:"An attribute's name, and :N or :B after it unless it is a string."`
	Sort      string `json:"sort,omitempty" jsonschema:"An attribute's name, and :N or :B after it unless it is a string."`
}

type externalIndex struct {
	Key     key      `json:"key"`
	Local   bool     `json:"local,omitempty" jsonschema:"A local index, not a global one."`
	Include []string `json:"include,omitempty" jsonschema:"The attributes projected beside the keys. By default, all."`
}

type object struct {
	Bucket string          `json:"bucket" jsonschema:"A logical id, or the name of a bucket outside the template."`
	Key    string          `json:"key"`
	Body   json.RawMessage `json:"body,omitempty" jsonschema:"Stored as JSON, or as it is if it is text."`
	File   string          `json:"file,omitempty" jsonschema:"The path of a file whose bytes are the body."`
}

type stub struct {
	Match   string            `json:"match" jsonschema:"METHOD URL, or an IAM action and optionally a resource. * matches any text."`
	When    json.RawMessage   `json:"when,omitempty" jsonschema:"An event pattern that the request's JSON or form body must fit."`
	After   string            `json:"after,omitempty" jsonschema:"A write, in the form of match, that the call's item must have made."`
	Status  int               `json:"status,omitempty" jsonschema:"By default, 200."`
	Headers map[string]scalar `json:"headers,omitempty"`
	Body    json.RawMessage   `json:"body,omitempty" jsonschema:"Sent as JSON, or as it is if it is text."`
}

type effect struct {
	Match  string      `json:"match" jsonschema:"METHOD URL, or an IAM action and optionally a resource. * matches any text."`
	Expect expectation `json:"expect"`
	Fields []string    `json:"fields,omitempty" jsonschema:"With expect: ignore, the dotted paths that are ignored. The rest of the write is still judged."`
}

type expectation string

type function struct {
	Env         map[string]scalar `json:"env,omitempty" jsonschema:"Variables to add or replace."`
	Code        string            `json:"code,omitempty" jsonschema:"The folder or zip file of its code, where the template points to S3 or an image."`
	Handler     string            `json:"handler,omitempty" jsonschema:"Replaces the template's Handler, where code names the sources of a bundle."`
	Runtime     string            `json:"runtime,omitempty" jsonschema:"Such as python3.13, where code names the sources of a container image."`
	Package     string            `json:"package,omitempty" jsonschema:"Go: the folder of the main package."`
	Command     []string          `json:"command,omitempty" jsonschema:"A program that speaks the Runtime API, with its arguments."`
	AllowUnseen bool              `json:"allowUnseen,omitempty" jsonschema:"Run it though it may use connections that the tap cannot see."`
}

type acceptance struct {
	ID      string    `json:"id" jsonschema:"The finding's id."`
	Reason  string    `json:"reason"`
	Expires time.Time `json:"expires,omitzero" jsonschema:"The last day on which it holds."`
}

func texts(m map[string]scalar) map[string]string {
	if m == nil {
		return nil
	}
	out := map[string]string{}
	for k, v := range m {
		out[k] = string(v)
	}
	return out
}
