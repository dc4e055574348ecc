// Package soak tests one gateway under load, among servers and clients that misbehave, and on a disk that fails.
package soak
