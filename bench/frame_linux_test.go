package bench

import (
	"slices"
	"testing"
	"time"
)

// subject does the thing once, and says how long the part that counts took.
type subject func() time.Duration

// timed is a subject of which all counts.
func timed(do func()) subject {
	return func() time.Duration {
		start := time.Now()
		do()
		return time.Since(start)
	}
}

// medians warms each subject up, lets them take turns in a rotating order, and
// returns the median of each.
func medians(rounds int, subjects ...subject) []time.Duration {
	samples := make([][]time.Duration, len(subjects))
	for round := -max(1, rounds/10); round < rounds; round++ {
		for turn := range subjects {
			i := (turn + max(round, 0)) % len(subjects)
			if took := subjects[i](); round >= 0 {
				samples[i] = append(samples[i], took)
			}
		}
	}
	result := make([]time.Duration, len(subjects))
	for i, s := range samples {
		slices.Sort(s)
		result[i] = s[len(s)/2]
	}
	return result
}

// reportRatio reports ours as a multiple of the baseline, and both in milliseconds.
func reportRatio(b *testing.B, baselineName string, ours, baseline time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(ours)/float64(baseline), "x-"+baselineName)
	b.ReportMetric(ours.Seconds()*1000, "ms")
	b.ReportMetric(baseline.Seconds()*1000, "ms-"+baselineName)
}
