package gate

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/stack"
)

var entrances = stack.Stack{Queues: []stack.Queue{
	{Resource: stack.Resource{ID: "Standard"}}, {Resource: stack.Resource{ID: "FIFO"}, FIFO: true},
}}

// flowThrough has a step for each entrance, and items such as b2: the second entity's second step.
func flowThrough(places ...string) *workflow {
	w := &workflow{}
	for i, to := range places {
		t := &target{flow: w, step: i + 1, lastStep: len(places)}
		for _, entity := range []string{"a", "b", "c"} {
			t.items = append(t.items, stack.Item{ID: fmt.Sprint(entity, t.step), To: to, Group: entity, Step: t.step})
		}
		w.steps = append(w.steps, t)
	}
	return w
}

func sentBy(t *target, indexes []int) string {
	var waves [][]string
	for _, wave := range t.waves(indexes) {
		var ids []string
		for _, item := range wave {
			ids = append(ids, item.ID)
		}
		waves = append(waves, ids)
	}
	return fmt.Sprint(waves)
}

func TestStepsAreReorderedOnlyWhereTheirSourceMay(t *testing.T) {
	g := NewWithT(t)
	g.Expect(flowThrough("Standard", "Standard", "Standard").reorderings(entrances)).
		To(ConsistOf([]int{2, 1, 3}, []int{2, 3, 1}, []int{1, 3, 2}, []int{3, 1, 2}))
	g.Expect(flowThrough("FIFO", "FIFO", "FIFO").reorderings(entrances)).To(BeEmpty())
	g.Expect(flowThrough("FIFO", "FIFO", "Standard").reorderings(entrances)).To(ConsistOf([]int{1, 3, 2}, []int{3, 1, 2}))
}

func TestTheCostGrowsWithTheStepsAndNotWithTheirOrders(t *testing.T) {
	const steps = 12
	g, w := NewWithT(t), flowThrough(slices.Repeat([]string{"Standard"}, steps)...)
	g.Expect(len(w.reorderings(entrances))).To(BeNumerically("<=", 3*steps))
	g.Expect(w.steps[0].parts()).To(HaveLen(2*steps - 1))
}

func TestAStepThatEntersElsewhereWaitsForThoseBefore(t *testing.T) {
	g, last := NewWithT(t), flowThrough("Standard", "Standard", "FIFO").steps[2]
	g.Expect(sentBy(last, last.everything())).To(Equal("[[a1 b1 c1 a2 b2 c2] [a3 b3 c3]]"))
	g.Expect(sentBy(last, last.only(1))).To(Equal("[[b1] [b2] [b3]]"))
}

func TestShrinkingDropsStepsAndPutsThemInOrder(t *testing.T) {
	g, aim := NewWithT(t), flowThrough("Standard", "Standard", "Standard").steps[0]
	s := schedule{Step: 1, Items: []int{indexOf(1, 2), wait, indexOf(1, 1), wait, indexOf(1, 3)}, Faults: []faults.Fault{faults.FailItem("b1")}}
	g.Expect(s.describe()).To(ContainElement("step 2 arrives before step 1"))
	var smaller []string
	for _, one := range aim.simplifications(s)[1:] {
		smaller = append(smaller, fmt.Sprint(sentBy(aim, one.Items), " ", one.skipsAStep()))
	}
	g.Expect(smaller).To(HaveExactElements("[[b1] [b2] [b3]] false", "[[b2] [b1]] false", "[[b1] [b3]] true"))
}

func TestATokenOfOtherStepsIsRefused(t *testing.T) {
	g, aim := NewWithT(t), flowThrough("Standard", "Standard").steps[0]
	token, err := ParseToken(Token{Scenario: reorderScenario, Schedule: schedule{Step: 1, Items: []int{indexOf(1, 2), wait, 1}}}.String())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(aim.fits(token.Schedule)).To(Succeed())
	for _, s := range []schedule{{Items: []int{0}}, {Step: 3, Items: []int{0}}, {Step: 1, Items: []int{indexOf(0, 3)}}, {Step: 1, Items: []int{3}}} {
		g.Expect(aim.fits(s)).To(MatchError(ContainSubstring("other steps")))
	}
	g.Expect((&target{items: aim.items}).fits(token.Schedule)).To(HaveOccurred())
}
