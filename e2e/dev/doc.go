// Package dev tests servers that run from the project in which they are being written.
package dev
