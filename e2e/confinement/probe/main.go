//go:build linux

// Probe does what its arguments say, from inside a sandbox or outside one.
// Steps joined by "+" are an attempt, which ends at the first that fails. Attempts
// are joined by "or": it exits with 0 at the first that succeeds, and with 10 if all fail.
//
// Go would keep a file of the cgroup open, as descriptor 3.
//
//go:debug containermaxprocs=0
package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
)

const statusDenied = 10

type step func(args []string) error

func main() {
	if !slices.ContainsFunc(split(os.Args[1:], "or"), attempt) {
		os.Exit(statusDenied)
	}
}

func attempt(steps []string) bool {
	for _, words := range split(steps, "+") {
		if len(words) == 0 {
			continue
		}
		if err := find(words[0])(words[1:]); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", words[0], err)
			return false
		}
	}
	return true
}

func split(words []string, separator string) [][]string {
	end := slices.Index(words, separator)
	if end < 0 {
		return [][]string{words}
	}
	return append([][]string{words[:end]}, split(words[end+1:], separator)...)
}

func find(name string) step {
	for _, steps := range []map[string]step{fileSteps, socketSteps, processSteps, kernelSteps} {
		if do, ok := steps[name]; ok {
			return do
		}
	}
	panic("no such step: " + name)
}

func number(s string) int {
	n, err := strconv.ParseInt(s, 0, 0)
	if err != nil {
		panic(err)
	}
	return int(n)
}

func show[T string | []byte](text T, err error) error {
	fmt.Printf("%s\n", text)
	return err
}
