package style

import "golang.org/x/sys/windows"

// showsColour asks the console to read escape sequences, which an old one refuses.
func showsColour(fd uintptr) bool {
	var mode uint32
	return windows.GetConsoleMode(windows.Handle(fd), &mode) == nil &&
		windows.SetConsoleMode(windows.Handle(fd), mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
