// Package kubernetes tests isolation: kubernetes and the manifests in deploy,
// on a real one-node cluster. The tests that need it have the build tag full.
package kubernetes
