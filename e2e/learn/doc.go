// Package learn tests drafting a manifest from a run, and accepting it.
package learn
