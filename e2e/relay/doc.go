// Package relay tests run, tools and call through the real binary, in real sandboxes.
package relay
