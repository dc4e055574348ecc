// Package guard tests filters, schemas, rates and pins on the real binary.
package guard
