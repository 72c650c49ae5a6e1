package embedded

import "container/heap"

// heapOf is a priority queue that can remove any element in O(log n). Each element keeps its own
// position, counted from 1 so that the zero value means "not in this heap".
type heapOf[T any] struct {
	items  []*T
	before func(a, b *T) bool
	slot   func(*T) *int
}

func newHeap[T any](before func(a, b *T) bool, slot func(*T) *int) *heapOf[T] {
	return &heapOf[T]{before: before, slot: slot}
}

// first returns nil when the heap is empty.
func (h *heapOf[T]) first() *T {
	if len(h.items) == 0 {
		return nil
	}
	return h.items[0]
}

// put adds x, or moves it to where its changed key belongs.
func (h *heapOf[T]) put(x *T) {
	if at := *h.slot(x); at > 0 {
		heap.Fix(h, at-1)
		return
	}
	heap.Push(h, x)
}

func (h *heapOf[T]) remove(x *T) {
	if at := *h.slot(x); at > 0 {
		heap.Remove(h, at-1)
	}
}

func (h *heapOf[T]) has(x *T) bool { return *h.slot(x) > 0 }

func (h *heapOf[T]) reorder() { heap.Init(h) }

func (h *heapOf[T]) Len() int { return len(h.items) }

func (h *heapOf[T]) Less(i, j int) bool { return h.before(h.items[i], h.items[j]) }

func (h *heapOf[T]) Swap(i, j int) {
	h.items[i], h.items[j] = h.items[j], h.items[i]
	*h.slot(h.items[i]), *h.slot(h.items[j]) = i+1, j+1
}

func (h *heapOf[T]) Push(x any) {
	h.items = append(h.items, x.(*T))
	*h.slot(x.(*T)) = len(h.items)
}

func (h *heapOf[T]) Pop() any {
	last := len(h.items) - 1
	x := h.items[last]
	h.items[last], h.items = nil, h.items[:last]
	*h.slot(x) = 0
	return x
}
