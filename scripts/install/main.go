// Command install builds Bulkhead whole: static, and on a system other than
// Linux with the Linux guests inside. It needs only Go. Run it from the top of the checkout:
//
//	go run ./scripts/install            # as go install would
//	go run ./scripts/install -o FILE    # as go build would, for -os if that is given
//	go run ./scripts/install -guests    # only the guests, for a later build with -tags guests
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	command = "./cmd/bulkhead"
	builds  = "internal/image/carried/builds"
)

func main() {
	output := flag.String("o", "", "write the binary to `FILE`, rather than install it")
	system := flag.String("os", runtime.GOOS, "build for `SYSTEM`")
	guestsOnly := flag.Bool("guests", false, "build only the Linux guests, and leave them in "+builds)
	flag.Parse()
	var err error
	if *guestsOnly {
		err = buildGuests()
	} else {
		if err = build(*output, *system); err == nil && *output == "" {
			err = tellPlace(*system)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "install:", err)
		os.Exit(1)
	}
}

func build(output, system string) error {
	args := []string{"install"}
	if output != "" {
		args = []string{"build", "-o", output}
	}
	if system != "linux" {
		defer os.RemoveAll(builds)
		if err := buildGuests(); err != nil {
			return err
		}
		args = append(args, "-tags", "guests")
	}
	return run([]string{"GOOS=" + system}, append(args, command)...)
}

// tellPlace says where the binary went, since Go's bin folder is rarely on PATH.
func tellPlace(system string) error {
	cmd := exec.Command("go", "list", "-f", "{{.Target}}", command)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS="+system), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return err
	}
	binary := strings.TrimSpace(string(out))
	fmt.Println("installed", binary)
	dir := filepath.Dir(binary)
	switch {
	case slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool { return filepath.Clean(entry) == dir }):
	case runtime.GOOS == "windows":
		fmt.Printf("its folder is not on PATH; add %s to Path in your account's environment variables\n", dir)
	default:
		fmt.Printf("its folder is not on PATH; run this, and add it to your shell's profile:\n  export PATH=%s:\"$PATH\"\n", text.Shell(dir))
	}
	return nil
}

func buildGuests() error {
	for _, arch := range []string{"amd64", "arm64"} {
		guest := filepath.Join(builds, "linux-"+arch)
		if err := run([]string{"GOOS=linux", "GOARCH=" + arch}, "build", "-ldflags=-s -w", "-o", guest, command); err != nil {
			return err
		}
	}
	return nil
}

func run(env []string, args ...string) error {
	cmd := exec.Command("go", args...)
	cmd.Env = append(append(os.Environ(), "CGO_ENABLED=0"), env...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
