package template

// Exports returns, by name, what the template offers to other stacks: its exported outputs and its SSM parameters.
func (t *Template) Exports() map[string]string {
	exports := map[string]string{}
	t.within(&trace{}, func() {
		for _, s := range t.scopes {
			for _, output := range s.root.Get("Outputs").Entries() {
				if name := output.Value.Get("Export", "Name"); name != nil {
					exports[s.eval(name).Scalar()] = s.output(name, output.Key).Scalar()
				}
			}
		}
		for _, r := range t.resources {
			if r.typ == "AWS::SSM::Parameter" && r.scope != nil && !r.absent {
				exports[r.props().text("Name")] = r.props().text("Value")
			}
		}
	})
	return exports
}
