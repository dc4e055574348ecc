package manifest

// Catalog is what the catalog adds to a start, besides the grants that it has put in the manifest.
type Catalog struct {
	Ecosystem, Package string

	// Granted words each grant, and Notes are what else the person should know.
	Granted, Notes []string
	// Refusal is why the server can't start as it stands. It can still be installed and explained.
	Refusal error

	// Args take the place of the command's last Replaces words.
	Args     []string
	Replaces int
	// Shown is the command for people to read, without the tokens that were taken off it.
	Shown []string
	// Env holds variables whose values may name the private home.
	Env map[string]string
	// Browser is set if the server starts Chromium: the one at BrowserPath, or else the installed one.
	Browser     bool
	BrowserPath string

	// Offered lists all that the entry would grant, for the record in the file Record.
	Offered []string
	Record  string
	// Written is the manifest as the person wrote it. It names the private home,
	// which a change of the catalog must not move, and is never to be started.
	Written *Manifest
}
