// Package dist tests the archive, the packages and go install, each outside the checkout.
package dist
