package main

import (
	"context"
	"log"
	"os"

	"github.com/bulkhead/bulkhead/sandbox"
)

func main() {
	ctx := context.Background()
	box, err := sandbox.New(ctx, sandbox.Manifest{})
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close()
	if _, err := box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", "echo uid $(id -u)"}, Stdout: os.Stdout}); err != nil {
		log.Fatal(err)
	}
}
