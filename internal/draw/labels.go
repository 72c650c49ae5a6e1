package draw

// LabelLength is how much of a work id fits beside a timeline on a phone.
const LabelLength = 16

// Labels shortens work ids to at most limit characters. Each keeps the part in which it first differs
// from the id that is most like it.
func Labels(ids []string, limit int) map[string]string {
	const head, beyond = 4, 2
	labels := map[string]string{}
	for _, id := range ids {
		labels[id] = id
	}
	for id := range labels {
		own, alike := []rune(id), 0
		if len(own) <= limit {
			continue
		}
		for other := range labels {
			if other != id {
				alike = max(alike, sharedStart(own, []rune(other)))
			}
		}
		end := min(alike+1+beyond, len(own))
		switch {
		case end < limit:
			labels[id] = Clip(id, limit)
		case end == len(own):
			labels[id] = string(own[:head]) + "…" + string(own[end-(limit-head-1):])
		default:
			labels[id] = string(own[:head]) + "…" + string(own[end-(limit-head-2):end]) + "…"
		}
	}
	return labels
}

func sharedStart(a, b []rune) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
