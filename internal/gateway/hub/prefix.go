package hub

// Prefix starts the name of each of a server's tools and prompts, and of no other server's.
func Prefix(server string) string { return prefix(server) + separator }
