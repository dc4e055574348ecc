// Command show prints the file that its argument names, with variables expanded.
package main

import "os"

func main() {
	data, err := os.ReadFile(os.ExpandEnv(os.Args[1]))
	if err != nil {
		println(err.Error())
		os.Exit(1)
	}
	os.Stdout.Write(data)
}
