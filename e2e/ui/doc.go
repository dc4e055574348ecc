// Package ui tests `bulkhead ui` on the real binary: its routes, and its page in Chromium.
package ui
