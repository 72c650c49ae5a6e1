package embedded

import (
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

const (
	maxTargets       = 5
	maxPatternLength = 2048 // EB-22
)

// ruleInput is embedded in the input of an operation on a bus's rules. Operations call the rule Name or Rule.
type ruleInput struct {
	EventBusName, Name, Rule string
	// Force lets a rule that AWS manages be taken apart, which is not modelled.
	Force bool
}

func (in ruleInput) names() (bus, rule string) { return in.EventBusName, cmp.Or(in.Name, in.Rule) }

type namesRule interface{ names() (bus, rule string) }

func onBus[Input namesRule](run func(*bus, Input) (object, error)) operation {
	return with(func(c *apiCall, in Input) (object, error) {
		name, _ := in.names()
		b, err := c.existingBus(name)
		if err != nil {
			return nil, err
		}
		return run(b, in)
	})
}

func onRule[Input namesRule](run func(*rule, Input) (object, error)) operation {
	return onBus(func(b *bus, in Input) (object, error) {
		_, name := in.names()
		r := b.ruleNamed(name)
		if r == nil {
			return nil, badRequest("ResourceNotFoundException", "Rule %s does not exist on EventBus %s.", name, b.name)
		}
		return run(r, in)
	})
}

func (b *bus) ruleNamed(name string) *rule {
	return first(b.rules, func(r *rule) bool { return r.name == name })
}

func ruleName(r *rule) string { return r.name }

// putRule replaces all of a rule but its targets.
func (b *bus) putRule(in struct {
	ruleInput
	EventPattern, State, Description, RoleARN string
	Tags                                      tagList
},
) (object, error) {
	var wanted optionalPattern
	r := b.ruleNamed(in.Name)
	if err := cmp.Or(checkName("Name", in.Name, 64), invalidPattern(wanted.set(in.EventPattern)), r.checkOwn()); err != nil {
		return nil, err
	}
	if utf8.RuneCountInString(in.EventPattern) > maxPatternLength {
		return nil, badRequest("InvalidEventPatternException", "Parameter EventPattern for rule %s exceeds limit of %d.", in.Name, maxPatternLength)
	}
	if in.EventPattern == "" {
		return nil, validation("Parameter(s) EventPattern or ScheduleExpression must be specified.")
	}
	if !slices.Contains([]string{"", "ENABLED", "DISABLED"}, in.State) {
		return nil, unsupported("the rule state %q", in.State)
	}
	if r == nil {
		r = b.newRule(b.d.newResource("rule", in.Name))
		if !r.tags.add(in.Tags.tags()) {
			return nil, errTooManyEventsTags
		}
		b.rules = append(b.rules, r)
	}
	r.pattern, r.disabled, r.description, r.role = wanted, in.State == "DISABLED", in.Description, in.RoleARN
	return object{"RuleArn": r.arn}, nil
}

func (r *rule) summary() object {
	state := "ENABLED"
	if r.disabled {
		state = "DISABLED"
	}
	shown := object{
		"Name": r.name, "Arn": r.arn, "EventBusName": r.bus.name, "EventPattern": r.pattern.text,
		"State": state, "Description": r.description, "RoleArn": r.role,
	}
	if r.archive != nil {
		wanted := object{"replay-name": []object{{"exists": false}}}
		maps.Copy(wanted, plain.DecodeObject([]byte(r.archive.pattern.text)))
		shown["EventPattern"], shown["ManagedBy"] = plain.Encode(wanted), "prod.vhs.events.aws.internal"
	}
	return withoutEmpty(shown)
}

// checkOwn refuses a change to a rule that AWS manages. The rule may be nil.
func (r *rule) checkOwn() error {
	if r == nil || r.archive == nil {
		return nil
	}
	return badRequest("ManagedRuleException", "%s is a managed rule.", r.name)
}

func (r *rule) checkRemovable(in ruleInput) error {
	switch err := r.checkOwn(); {
	case err == nil:
		return nil
	case in.Force:
		return unsupported("forcing a change to an archive's rule: delete the archive")
	default:
		return badRequest("ManagedRuleException", "%v Set 'force' parameter to true to override.", err)
	}
}

func (r *rule) describe(ruleInput) (object, error) { return r.summary(), nil }

func (r *rule) enable(ruleInput) (object, error) {
	r.disabled = false
	return nil, r.checkOwn()
}

func (r *rule) disable(ruleInput) (object, error) {
	err := r.checkOwn()
	r.disabled = err == nil
	return nil, err
}

type ruleListInput struct {
	ruleInput
	listInput
	TargetARN string
}

func (b *bus) listRules(in ruleListInput) (object, error) {
	return pageOf("Rules", b.rules, ruleName, in.listInput, func(r *rule) any { return r.summary() }), nil
}

func (b *bus) listRuleNamesByTarget(in ruleListInput) (object, error) {
	return pageOf("RuleNames", b.rules, ruleName, in.listInput, func(r *rule) any {
		return when(slices.ContainsFunc(r.targets, func(t *ruleTarget) bool { return t.to.arn == routeAt(in.TargetARN).arn }), r.name)
	}), nil
}

func (b *bus) deleteRule(in ruleInput) (object, error) {
	r := b.ruleNamed(in.Name)
	if err := r.checkRemovable(in); err != nil {
		return nil, err
	}
	if r != nil && len(r.targets) > 0 {
		return nil, validation("Rule can't be deleted since it has targets.")
	}
	b.rules = without(b.rules, r)
	return nil, nil
}

type targetInput struct {
	ID, ARN, RoleARN, Input, InputPath string
	InputTransformer                   struct {
		InputPathsMap map[string]string
		InputTemplate string
	}
	SQSParameters    struct{ MessageGroupID string }
	DeadLetterConfig struct{ ARN string }
	RetryPolicy      struct{ MaximumRetryAttempts, MaximumEventAgeInSeconds *int }
}

// between words the error of EventBridge and Lambda for a number outside its limits.
func between(parameter string, value, least, most int) error {
	if value < least || value > most {
		return validation("Value '%d' at '%s' failed to satisfy constraint: it must be from %d to %d.", value, parameter, least, most)
	}
	return nil
}

func (in targetInput) target() (*ruleTarget, error) {
	longest := wholeSeconds(stack.DefaultTargetMaxAge)
	retries := valueOr(in.RetryPolicy.MaximumRetryAttempts, stack.DefaultTargetRetries)
	age := valueOr(in.RetryPolicy.MaximumEventAgeInSeconds, longest)
	if err := cmp.Or( // EB-7
		checkName("A target's Id", in.ID, 64),
		between("MaximumRetryAttempts", retries, 0, stack.DefaultTargetRetries), between("MaximumEventAgeInSeconds", age, 60, longest),
	); err != nil {
		return nil, err
	}
	switch {
	case !slices.Contains([]string{"sqs", "sns", "lambda", "events"}, serviceOf(in.ARN)):
		return nil, unsupported("the target %q: use a queue, topic, function or bus", in.ARN)
	case len(without([]string{in.Input, in.InputPath, in.InputTransformer.InputTemplate}, "")) > 1:
		return nil, validation("Only one of Input, InputPath, or InputTransformer must be provided for target %s.", in.ID)
	}
	t, err := newTarget(stack.Target{
		ID: in.ID, Input: in.Input, InputPath: in.InputPath, Group: in.SQSParameters.MessageGroupID, Retries: retries, MaxAge: seconds(age),
		InputPaths: in.InputTransformer.InputPathsMap, InputTemplate: in.InputTransformer.InputTemplate,
	}, routeAt(in.ARN), route{arn: in.DeadLetterConfig.ARN})
	t.role = in.RoleARN
	return t, err
}

var noFailedEntries = object{"FailedEntryCount": 0, "FailedEntries": []object{}}

func (r *rule) putTargets(in struct {
	ruleInput
	Targets []targetInput
},
) (object, error) {
	if err := r.checkOwn(); err != nil {
		return nil, err
	}
	targets := slices.Clone(r.targets)
	for _, given := range in.Targets {
		t, err := given.target()
		if err != nil {
			return nil, err
		}
		targets = append(slices.DeleteFunc(targets, func(old *ruleTarget) bool { return old.ID == t.ID }), t)
	}
	if len(targets) > maxTargets {
		return nil, errLimitExceeded
	}
	r.targets = targets
	return noFailedEntries, nil
}

func (r *rule) removeTargets(in struct {
	ruleInput
	IDs []string
},
) (object, error) {
	if err := r.checkRemovable(in.ruleInput); err != nil {
		return nil, err
	}
	r.targets = slices.DeleteFunc(r.targets, func(t *ruleTarget) bool { return slices.Contains(in.IDs, t.ID) })
	return noFailedEntries, nil
}

func (r *rule) listTargets(in ruleListInput) (object, error) {
	return pageOf("Targets", r.targets, func(t *ruleTarget) string { return t.ID }, in.listInput, func(t *ruleTarget) any {
		ownPolicy := t.Retries != stack.DefaultTargetRetries || t.MaxAge != stack.DefaultTargetMaxAge
		return withoutEmpty(object{
			"Id": t.ID, "Arn": t.to.arn, "RoleArn": t.role, "Input": t.Input, "InputPath": t.InputPath,
			"InputTransformer": when(t.InputTemplate != "", object{"InputPathsMap": t.InputPaths, "InputTemplate": t.InputTemplate}),
			"SqsParameters":    when(t.Group != "", object{"MessageGroupId": t.Group}),
			"DeadLetterConfig": when(!t.deadLetter.none(), object{"Arn": t.deadLetter.arn}),
			"RetryPolicy":      when(ownPolicy, object{"MaximumRetryAttempts": t.Retries, "MaximumEventAgeInSeconds": wholeSeconds(t.MaxAge)}),
		})
	}), nil
}
