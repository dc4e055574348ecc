// Package bench measures Bulkhead beside what it replaces. The things compared
// take turns within one run, and the results are ratios. Run it with `make bench`.
package bench
