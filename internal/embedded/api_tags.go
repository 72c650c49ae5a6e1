package embedded

import (
	"maps"
	"slices"
)

const maxTags = 50

var (
	errTooManyEventsTags = validation("The request exceeds the maximum number of tags allowed per resource.")
	errTooManyTopicTags  = badRequest("TagLimitExceeded", "Could not complete request: tag quota of per resource exceeded")
)

// tags are stored and read back, and change nothing.
type tags map[string]string

// add adds all the given tags, or none if they would make too many.
func (t tags) add(given tags) bool {
	all := maps.Clone(t)
	maps.Copy(all, given)
	if len(all) > maxTags {
		return false
	}
	maps.Copy(t, given)
	return true
}

// tagList is how SNS and EventBridge write tags.
type tagList struct {
	formValue[[]struct{ Key, Value string }]
}

func (l tagList) tags() tags {
	t := tags{}
	for _, tag := range l.value {
		t[tag.Key] = tag.Value
	}
	return t
}

type tagsInput struct {
	ResourceARN string
	Tags        tagList
	TagKeys     formValue[[]string]
}

func onTags(find func(*deployment, string) (tags, error), run func(tags, tagsInput) (object, error)) operation {
	return with(func(c *apiCall, in tagsInput) (object, error) {
		t, err := find(c.deployment, in.ResourceARN)
		if err != nil {
			return nil, err
		}
		return run(t, in)
	})
}

func topicTags(d *deployment, arn string) (tags, error) {
	if t, ok := d.byARN[arn].(*topic); ok {
		return t.tags, nil
	}
	return nil, notFound("ResourceNotFound", "Resource does not exist")
}

func eventsTags(d *deployment, arn string) (tags, error) {
	for _, b := range d.buses {
		switch r := first(b.rules, func(r *rule) bool { return r.arn == arn }); {
		case b.arn == arn:
			return b.tags, nil
		case r == nil:
		case r.archive != nil:
			return nil, badRequest("ManagedRuleException", "Tag related operations on the managed rule %s is not allowed.", r.name)
		default:
			return r.tags, nil
		}
	}
	return nil, noSuch("Resource", arn)
}

func addTags(tooMany error) func(tags, tagsInput) (object, error) {
	return func(t tags, in tagsInput) (object, error) {
		if !t.add(in.Tags.tags()) {
			return nil, tooMany
		}
		return nil, nil
	}
}

func removeTags(t tags, in tagsInput) (object, error) {
	maps.DeleteFunc(t, func(key, _ string) bool { return slices.Contains(in.TagKeys.value, key) })
	return nil, nil
}

func listTags(t tags, _ tagsInput) (object, error) {
	list := []object{}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		list = append(list, object{"Key": key, "Value": t[key]})
	}
	return object{"Tags": list}, nil
}
