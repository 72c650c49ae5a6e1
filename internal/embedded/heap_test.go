package embedded

import (
	"math/rand/v2"
	"testing"
)

func TestHeapAgreesWithAScan(t *testing.T) {
	type element struct {
		key, slot int
		in        bool
	}
	dice, sign := rand.New(rand.NewPCG(1, 2)), 1
	h := newHeap(func(a, b *element) bool { return sign*a.key < sign*b.key }, func(e *element) *int { return &e.slot })
	elements := make([]element, 30)
	for step := range 20_000 {
		switch e, roll := &elements[dice.IntN(len(elements))], dice.IntN(100); {
		case roll == 0:
			sign = -sign
			h.reorder()
		case roll < 40:
			e.in = false
			h.remove(e)
		default:
			e.key, e.in = step+dice.IntN(5), true
			h.put(e)
		}
		count := 0
		for i := range elements {
			e := &elements[i]
			if h.has(e) != e.in || e.in && h.before(e, h.first()) {
				t.Fatalf("step %d: %+v is misplaced; first is %+v", step, e, h.first())
			}
			if e.in {
				count++
			}
		}
		if h.Len() != count {
			t.Fatalf("step %d: length is %d, want %d", step, h.Len(), count)
		}
	}
}
