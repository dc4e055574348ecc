//go:build linux

// Probe does what its arguments say, from inside a sandbox or outside one.
// Steps are joined by "+". It exits with 10 at the first step that fails.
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
	for args := os.Args[1:]; len(args) > 0; {
		end := slices.Index(args, "+")
		if end < 0 {
			end = len(args)
		}
		if err := find(args[0])(args[1:end]); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", args[0], err)
			os.Exit(statusDenied)
		}
		args = args[min(end+1, len(args)):]
	}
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
