// Package commands tests explain, doctor, isolation: process and refused starts on the real binary.
package commands
