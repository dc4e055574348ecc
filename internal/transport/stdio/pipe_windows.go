package stdio

import "os"

func polledStdin() (in *os.File, restore func()) { return os.Stdin, func() {} }

// tryWrite writes nothing, since any write to a pipe may wait here.
func tryWrite(*os.File, []byte) int { return 0 }
