// Package policy tests the machine policy, which each test has in a mount namespace of its own.
package policy
