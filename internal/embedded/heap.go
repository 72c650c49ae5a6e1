package embedded

import (
	"container/heap"
	"slices"
)

// heapOf is a priority queue that can remove any element. Nearly all elements come in order: those
// join a plain list and cost O(1), and only the others go into a binary heap and cost O(log n).
//
// Each element keeps its own position in its slot: above 0 in the heap, below 0 in the list, else 0.
type heapOf[T any] struct {
	binaryHeap[T]
	// inOrder has nil where an element was removed, but never at either end.
	inOrder []*T
	// shifted counts the places that have left the front of inOrder.
	shifted int
	size    int
}

func newHeap[T any](before func(a, b *T) bool, slot func(*T) *int) *heapOf[T] {
	return &heapOf[T]{binaryHeap: binaryHeap[T]{before: before, slot: slot}}
}

func (h *heapOf[T]) Len() int { return h.size }

func (h *heapOf[T]) has(x *T) bool { return *h.slot(x) != 0 }

// all returns the elements in no particular order.
func (h *heapOf[T]) all() []*T { return without(slices.Concat(h.inOrder, h.items), nil) }

// first returns nil when the heap is empty.
func (h *heapOf[T]) first() *T {
	switch {
	case h.size == 0:
		return nil
	case len(h.items) == 0, len(h.inOrder) > 0 && h.before(h.inOrder[0], h.items[0]):
		return h.inOrder[0]
	}
	return h.items[0]
}

// put adds x, or moves it to where its changed key belongs.
func (h *heapOf[T]) put(x *T) {
	h.remove(x)
	h.size++
	if n := len(h.inOrder); n > 0 && h.before(x, h.inOrder[n-1]) {
		heap.Push(&h.binaryHeap, x)
		return
	}
	h.inOrder = append(h.inOrder, x)
	*h.slot(x) = -(h.shifted + len(h.inOrder))
}

func (h *heapOf[T]) remove(x *T) {
	switch at := *h.slot(x); {
	case at == 0:
		return
	case at > 0:
		heap.Remove(&h.binaryHeap, at-1)
	default:
		h.inOrder[-at-h.shifted-1] = nil
		for len(h.inOrder) > 0 && h.inOrder[len(h.inOrder)-1] == nil {
			h.inOrder = h.inOrder[:len(h.inOrder)-1]
		}
		for len(h.inOrder) > 0 && h.inOrder[0] == nil {
			h.inOrder, h.shifted = h.inOrder[1:], h.shifted+1
		}
	}
	*h.slot(x) = 0
	h.size--
}

// reorder is for when the meaning of "before" has changed.
func (h *heapOf[T]) reorder() {
	for _, x := range without(h.inOrder, nil) {
		h.Push(x)
	}
	h.inOrder = nil
	heap.Init(&h.binaryHeap)
}

// binaryHeap is a heap.Interface whose elements know their places, counted from 1.
type binaryHeap[T any] struct {
	items  []*T
	before func(a, b *T) bool
	slot   func(*T) *int
}

func (h *binaryHeap[T]) Len() int { return len(h.items) }

func (h *binaryHeap[T]) Less(i, j int) bool { return h.before(h.items[i], h.items[j]) }

func (h *binaryHeap[T]) Swap(i, j int) {
	h.items[i], h.items[j] = h.items[j], h.items[i]
	*h.slot(h.items[i]), *h.slot(h.items[j]) = i+1, j+1
}

func (h *binaryHeap[T]) Push(x any) {
	h.items = append(h.items, x.(*T))
	*h.slot(x.(*T)) = len(h.items)
}

func (h *binaryHeap[T]) Pop() any {
	last := len(h.items) - 1
	x := h.items[last]
	h.items[last], h.items = nil, h.items[:last]
	return x
}
