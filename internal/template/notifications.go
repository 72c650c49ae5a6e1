package template

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

// typeNotifications configures a bucket from outside. It is the CDK's, and other tools' are declared as it.
const typeNotifications = "Custom::S3BucketNotifications"

// notificationKinds has the lists of a NotificationConfiguration, in CloudFormation's spelling and in the API's.
var notificationKinds = []struct{ list, target, typ string }{
	{"LambdaConfigurations", "Function", typeFunction}, {"LambdaFunctionConfigurations", "LambdaFunctionArn", typeFunction},
	{"QueueConfigurations", "Queue", typeQueue}, {"TopicConfigurations", "Topic", typeTopic},
}

func buildOwnNotifications(p props) { p.in("NotificationConfiguration").notify(p.resource) }

func buildNotifications(p props) {
	bucket := p.t.resolve(p.required("BucketName"), typeBucket)
	if p.loose = bucket == nil || bucket.typ != typeBucket; p.loose {
		p.t.fail(p.at, "%s must be on a bucket", p.id)
		return
	}
	bucket.leadsTo(p.resource)
	p.in("NotificationConfiguration").notify(bucket)
}

// notify reads a NotificationConfiguration (S3N-5, S3N-6, S3N-8).
func (p props) notify(bucket *resource) {
	built := bucket.built.(*stack.Bucket)
	for _, kind := range notificationKinds {
		for _, entry := range p.each(kind.list) {
			reference := cmp.Or(entry.text(kind.target+"Arn"), entry.text(kind.target))
			if reference == "" {
				entry.required(kind.target)
			}
			if to := entry.destination(reference, kind.typ, s3Service, bucket); to.To != "" {
				built.Notifications = append(built.Notifications, entry.notification(to, bucket))
			}
		}
	}
	if bridge := p.in("EventBridgeConfiguration"); bridge.present() && bridge.flag("EventBridgeEnabled", true) {
		built.EventBridge = true
		p.leadsTo(p.t.resolve(stack.DefaultBus, typeBus))
	}
}

func (p props) notification(to stack.Destination, bucket *resource) stack.Notification {
	n := stack.Notification{Destination: to, ID: p.text("Id"), Position: p.position()}
	n.Position.Line = cmp.Or(p.node.Line, n.Position.Line)
	if n.Events = append(p.texts("Event"), p.texts("Events")...); len(n.Events) == 0 {
		p.required("Event")
	}
	for _, event := range n.Events {
		if !strings.HasPrefix(event, "s3:") && !p.t.holdsInvented(event) {
			p.t.fail(p.node, "%q is no event type of a bucket, such as s3:ObjectCreated:*", event)
		}
	}
	filter := p.in("Filter")
	for _, rule := range append(filter.in("S3Key").each("Rules"), filter.in("Key").each("FilterRules")...) {
		switch name := rule.text("Name"); strings.ToLower(name) {
		case "prefix":
			n.Prefix = rule.text("Value")
		case "suffix":
			n.Suffix = rule.text("Value")
		default:
			p.t.fail(rule.node, "a filter rule of %s is a prefix or a suffix, not %q", bucket.id, name)
		}
	}
	if target := p.t.byID[to.To]; target.typ == typeFunction {
		n.MayFeedItself = p.t.roleNames(target, writeActions[typeBucket], bucket)
	}
	return n
}

// s3Event adds the notification that SAM would write into the bucket.
func (m *sam) s3Event(name string, at, p *node) {
	entry := with(at, p, "Function", arnNode(m.resource))
	configuration := object(at, "LambdaConfigurations", list(at, entry))
	m.generate(name+"Notification", typeNotifications, at, object(at, "BucketName", p.Get("Bucket"), "NotificationConfiguration", configuration))
	m.permit(name, at, s3Service, nil)
}

// noteUnseenNotifications leaves an edge for a function that the bucket may invoke, though the template
// has no notification for it: a script or a custom resource may add one.
func noteUnseenNotifications(p props) {
	for _, function := range p.mayInvoke {
		if !slices.ContainsFunc(p.built.(*stack.Bucket).Notifications, func(n stack.Notification) bool { return n.To == function.id }) {
			p.edges = append(p.edges, "the bucket "+p.id+" sends notifications to the function "+function.id)
		}
	}
}
