//go:build unix

package policy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
)

// Supported is set where File is looked for.
const Supported = true

const maxLinks = 40

// Exists reports whether there may be a policy. Only a plain absence counts as
// none: a symlink to nothing, or a closed folder, may hide one.
func Exists() bool {
	dir := filepath.Dir(File)
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return false
	} else if err == nil {
		_ = syscall.Close(fd)
	}
	if _, err := os.Stat(dir); err != nil {
		return true
	}
	_, err = os.Lstat(File)
	return !errors.Is(err, fs.ErrNotExist)
}

// Vouch refuses a file that anyone but root could have written, or put at that path.
func Vouch(path string) error {
	resolved, err := walk(path, rootsAlone)
	if err != nil {
		return err
	}
	if info, err := os.Stat(resolved); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", resolved)
	}
	return nil
}

func rootsAlone(path string, info fs.FileInfo) error {
	if owner := info.Sys().(*syscall.Stat_t).Uid; owner != 0 {
		return fmt.Errorf("%s belongs to uid %d, and not to root", path, owner)
	}
	if info.Mode()&0o022 != 0 && info.Mode()&fs.ModeSymlink == 0 {
		return fmt.Errorf("%s can be written by others than root (mode %04o)", path, info.Mode().Perm())
	}
	return nil
}

// walk resolves an absolute path, and shows visit each name on the way. After
// an error, the rest of the path is as it was written.
func walk(path string, visit func(string, fs.FileInfo) error) (string, error) {
	resolved, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		if rest = rest[1:]; next == "/" {
			resolved = next
			continue
		}
		info, err := os.Lstat(next)
		if err == nil {
			err = visit(next, info)
		}
		if err == nil && info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		var target string
		if links++; err == nil && links > maxLinks {
			err = fmt.Errorf("%s: %w", path, syscall.ELOOP)
		} else if err == nil {
			target, err = os.Readlink(next)
		}
		if err != nil {
			return filepath.Join(append([]string{next}, rest...)...), err
		}
		if rest = append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, nil
}

// Place returns the real path that a ceiling's path stands for, or nothing. It
// follows only root's symlinks, or a user could point the ceiling anywhere.
func Place(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		if !filepath.IsAbs(accountHome()) {
			return ""
		}
		path = accountHome() + rest
	}
	resolved, _ := walk(path, func(path string, info fs.FileInfo) error {
		if info.Mode()&fs.ModeSymlink == 0 {
			return nil
		}
		dir, err := os.Stat(filepath.Dir(path))
		if err != nil {
			return err
		}
		return errors.Join(rootsAlone(path, info), rootsAlone(path, dir))
	})
	return resolved
}

// accountHome never asks HOME, which is the user's to set. Getent knows the accounts of a directory service.
var accountHome = sync.OnceValue(func() string {
	uid := strconv.Itoa(os.Getuid())
	// LookupId answers for the current user from variables, if the account is in no file.
	if data, err := os.ReadFile("/etc/passwd"); err == nil {
		if home := homeIn(string(data), uid); home != "" {
			return home
		}
	}
	if runtime.GOOS == "darwin" {
		if u, err := user.LookupId(uid); err == nil {
			return u.HomeDir
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	getent := exec.CommandContext(ctx, "/usr/bin/getent", "passwd", uid)
	getent.Env = []string{}
	out, _ := bounded.Output(getent, 1<<20)
	return homeIn(string(out), uid)
})

func homeIn(passwd, uid string) string {
	for line := range strings.Lines(passwd) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[2] == uid {
			return fields[5]
		}
	}
	return ""
}
