package serverless

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// PackagedTemplate is the name of the template in the folder that `serverless package` writes.
const PackagedTemplate = "cloudformation-template-update-stack.json"

// ReadPackage reads the template that `serverless package` wrote, with the zip files beside it.
func ReadPackage(file string) (template.Document, error) {
	root, err := yamlfile.Read(file)
	if err != nil {
		return template.Document{}, err
	}
	dir, resources := filepath.Dir(file), object(root)
	add := func(id, typ string, properties *node) {
		resources.Fields = append(resources.Fields, object(properties, id, object(properties, "Type", typ, "Properties", properties)).Fields...)
	}
	buses := map[string]bool{}
	for _, f := range root.Get("Resources").Entries() {
		switch p := f.Value.Get("Properties"); f.Value.Get("Type").Scalar() {
		case "Custom::S3":
			add(f.Key, typeNotifications, existingBucket(f.Value, p))
			add(f.Key+"Permission", "AWS::Lambda::Permission", object(f.Value, "FunctionName", p.Get("FunctionName"), "Principal", "s3.amazonaws.com"))
		case "Custom::EventBridge":
			bus := p.Get("EventBridgeConfig", "EventBus").Scalar()
			if bus != "" && bus != "default" && !isARN(bus) && !buses[bus] {
				buses[bus] = true
				add(spelledOut(bus)+"EventBridgeEventBus", "AWS::Events::EventBus", object(f.Value, "Name", bus))
			}
			add(f.Key, typeRule, customRule(f.Value, p))
			add(f.Key+"Permission", "AWS::Lambda::Permission", object(f.Value, "FunctionName", p.Get("FunctionName"), "Principal", "events.amazonaws.com"))
		default:
			// The functions behind those custom resources run only during a deployment.
			zip := path.Base(p.Get("Code", "S3Key").Scalar() + p.Get("Content", "S3Key").Scalar())
			if zip == "custom-resources.zip" {
				continue
			}
			if strings.HasSuffix(zip, ".zip") && exists(filepath.Join(dir, zip)) {
				f.Value = with(f.Value, f.Value, "Metadata", object(f.Value, "aws:asset:path", zip))
			}
			resources.Fields = append(resources.Fields, f)
		}
	}
	d := template.Document{File: file, Root: with(root, root, "Resources", resources)}
	state, _ := yamlfile.Read(filepath.Join(dir, "serverless-state.json"))
	if service := state.Get("service"); service != nil {
		d.Name = service.Get("provider", "stackName").Scalar()
		if d.Name == "" {
			d.Name = service.Get("service").Scalar() + "-" + service.Get("provider", "stage").Scalar()
		}
	}
	return d, nil
}

func existingBucket(at, p *node) *node {
	notifications := list(at)
	for _, config := range p.Get("BucketConfigs").Elements() {
		rules := list(config)
		for _, rule := range config.Get("Rules").Elements() {
			for _, f := range rule.Entries() {
				rules.Items = append(rules.Items, object(rule, "Name", f.Key, "Value", f.Value))
			}
		}
		notifications.Items = append(notifications.Items, object(config, "Event", config.Get("Event"), "Function", p.Get("FunctionName"),
			"Filter", object(config, "S3Key", object(config, "Rules", rules))))
	}
	return object(at, "BucketName", p.Get("BucketName"), "NotificationConfiguration", object(at, "LambdaConfigurations", notifications))
}

func customRule(at, p *node) *node {
	config := p.Get("EventBridgeConfig")
	target := object(at, "Id", fitted(config.Get("RuleName").Scalar(), "target"), "Arn", template.ARN(typeFunction, p.Get("FunctionName").Scalar()),
		"Input", config.Get("Input"), "InputPath", config.Get("InputPath"), "InputTransformer", config.Get("InputTransformer"))
	return object(at, "Name", config.Get("RuleName"), "State", config.Get("State"), "EventBusName", config.Get("EventBus"),
		"EventPattern", config.Get("Pattern"), "Targets", list(at, target))
}
