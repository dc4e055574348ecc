package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/bulkhead/bulkhead/sandbox"
)

func Example() {
	ctx := context.Background()
	box, err := sandbox.New(ctx, sandbox.Manifest{})
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close()

	if err := box.WriteFile(ctx, "words", []byte("pear\napple\n")); err != nil {
		log.Fatal(err)
	}
	result, err := box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", "sort words > sorted; ls"}, Stdout: os.Stdout})
	if err != nil {
		log.Fatal(err)
	}
	sorted, err := box.ReadFile(ctx, "sorted")
	fmt.Printf("%d %q %v\n", result.ExitCode, sorted, err)
	// Output:
	// sorted
	// words
	// 0 "apple\npear\n" <nil>
}

func ExampleSandbox_Exec_timeout() {
	ctx := context.Background()
	box, err := sandbox.New(ctx, sandbox.Manifest{})
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close()

	result, err := box.Exec(ctx, sandbox.Command{Args: []string{"sleep", "60"}, Timeout: 100 * time.Millisecond})
	fmt.Println(errors.Is(err, sandbox.ErrTimeout), result.ExitCode)
	// Output: true 137
}

func ExampleSandbox_SetNetwork() {
	box, err := sandbox.New(context.Background(), sandbox.Manifest{Network: sandbox.Network{Allow: []string{"files.example.com:443"}}})
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close()

	// Once the inputs are fetched, close the network for what works on them.
	fmt.Println(box.SetNetwork(sandbox.Network{}))
	// Output: <nil>
}

func ExampleError() {
	_, err := sandbox.New(context.Background(), sandbox.Manifest{Isolation: "chroot"})
	if e, ok := errors.AsType[*sandbox.Error](err); ok {
		data, _ := json.Marshal(e)
		fmt.Println(errors.Is(err, sandbox.ErrUnknownIsolation), string(data))
	}
	// Output: true {"code":"unknown_isolation","message":"a sandbox can't have the isolation \"chroot\"","remedy":"use auto, native, container or gvisor"}
}
