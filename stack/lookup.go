package stack

// LogicalID returns ID, for code that takes any kind of resource.
func (r Resource) LogicalID() string { return r.ID }

func find[T interface{ LogicalID() string }](all []T, id string) *T {
	for i := range all {
		if all[i].LogicalID() == id {
			return &all[i]
		}
	}
	return nil
}

// Queue returns the queue with that logical id, or nil.
func (s Stack) Queue(id string) *Queue { return find(s.Queues, id) }

// Function returns the function with that logical id, or nil.
func (s Stack) Function(id string) *Function { return find(s.Functions, id) }

// Table returns the table with that logical id, or nil.
func (s Stack) Table(id string) *Table { return find(s.Tables, id) }

// Bucket returns the bucket with that logical id, or nil.
func (s Stack) Bucket(id string) *Bucket { return find(s.Buckets, id) }

// Topic returns the topic with that logical id, or nil.
func (s Stack) Topic(id string) *Topic { return find(s.Topics, id) }

// Bus returns the bus with that logical id, or nil.
func (s Stack) Bus(id string) *Bus { return find(s.Buses, id) }

// Rule returns the rule with that logical id, or nil.
func (s Stack) Rule(id string) *Rule { return find(s.Rules, id) }

// Archive returns the archive with that logical id, or nil.
func (s Stack) Archive(id string) *Archive { return find(s.Archives, id) }

// Consumer returns the first enabled mapping that reads the queue, or nil.
func (s Stack) Consumer(queue string) *Mapping {
	for i, m := range s.Mappings {
		if m.Queue == queue && !m.Disabled {
			return &s.Mappings[i]
		}
	}
	return nil
}
