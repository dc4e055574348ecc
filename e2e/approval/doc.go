// Package approval tests, on the real binary, the approval of calls and the network that is open only during one.
package approval
