// Package formats opens, with today's binary, what each release has stored.
//
// A folder of testdata is a user's files as one release left them. It is never
// edited: if a test fails, the product must learn to read it. A release that
// changes a format adds a folder:
//
//	BULKHEAD_TEST_RECORD=2 go test -count=1 ./e2e/formats -run TestRecord
package formats
