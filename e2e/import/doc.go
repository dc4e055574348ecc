// Package imports tests bulkhead import on clients' files, with the real binary and real sandboxes.
package imports
