// Package source holds the source tree to what the docs say of it.
package source
