package stdioguest

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/channel"
)

// settleThreads starts all the threads that the guest will have. They count
// against the command's limit, and at that limit no more could be started.
func settleThreads() (int, error) {
	if err := growThreads(channel.GuestThreads); err != nil {
		return 0, err
	}
	// On a busy machine the runtime adds spare ones meanwhile, and each would cost the command one.
	for tries := 0; ; tries++ {
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil || len(threads) <= channel.GuestThreads || tries == 32 {
			return len(threads), err
		}
		endThread()
	}
}

// growThreads returns once there are that many, and those that it started are idle.
func growThreads(count int) error {
	var held sync.WaitGroup
	defer held.Wait()
	release := make(chan struct{})
	defer close(release)
	for {
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil || len(threads) >= count {
			return err
		}
		locked := make(chan struct{})
		held.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			close(locked)
			<-release
		})
		<-locked
	}
}

// endThread ends an idle thread, and waits for the kernel to stop counting it.
func endThread() {
	id := make(chan int)
	go func() {
		runtime.LockOSThread() // a goroutine that ends locked takes its thread along
		id <- unix.Gettid()
	}()
	task := "/proc/self/task/" + strconv.Itoa(<-id)
	for end := time.Now().Add(time.Second); unix.Access(task, unix.F_OK) == nil && time.Now().Before(end); {
		time.Sleep(100 * time.Microsecond)
	}
}
