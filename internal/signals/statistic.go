package signals

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// statistic returns the function of that name, or nil. It is never given an empty period.
func statistic(name string) func([]float64) float64 {
	switch name {
	case "Sum":
		return sum
	case "Average":
		return func(values []float64) float64 { return sum(values) / float64(len(values)) }
	case "Minimum":
		return slices.Min[[]float64]
	case "Maximum":
		return slices.Max[[]float64]
	case "SampleCount":
		return func(values []float64) float64 { return float64(len(values)) }
	}
	digits, ok := strings.CutPrefix(strings.ToLower(name), "p")
	percent, err := strconv.ParseFloat(digits, 64)
	if !ok || err != nil || !(percent >= 0 && percent <= 100) {
		return nil
	}
	return func(values []float64) float64 {
		rank := int(math.Ceil(percent * float64(len(values)) / 100))
		return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
	}
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

var comparisons = map[string]func(value, threshold float64) bool{
	"GreaterThanThreshold":          func(v, t float64) bool { return v > t },
	"GreaterThanOrEqualToThreshold": func(v, t float64) bool { return v >= t },
	"LessThanThreshold":             func(v, t float64) bool { return v < t },
	"LessThanOrEqualToThreshold":    func(v, t float64) bool { return v <= t },
}
