// Package listen tests the ways into a sandbox: servers that speak HTTP there, and published ports.
package listen
