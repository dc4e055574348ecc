// Package catalog runs the catalog's servers, from their real packages and with no flags.
package catalog
