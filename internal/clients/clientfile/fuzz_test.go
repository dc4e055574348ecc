package clientfile

import "testing"

// FuzzEdit holds that an edit either is refused and changes nothing, or reads back and reverts to the byte.
func FuzzEdit(f *testing.F) {
	f.Add(false, "{\"mcpServers\": {\"a\": {\n\"command\": \"x\", // why\n\"args\": [\"p\"], \"env\": {\"T\": \"t\",},}, \"b\": {\"command\": \"y\"}}}")
	f.Add(true, "[mcp_servers.a] # one\ncommand = 'x'\nargs = [\n 'p', # why\n]\n[mcp_servers.a.env]\nT = 't'\n[mcp_servers]\nb = { command = \"y\" }\n")
	f.Fuzz(func(t *testing.T, toml bool, source string) {
		name := map[bool]string{false: "a.json", true: "a.toml"}[toml]
		file, err := Parse(name, []byte(source))
		if err != nil {
			return
		}
		want := Start{Command: "/bin/b", Args: []string{"run", "a"}, Env: []Var{{Name: "NEW", Value: "n"}}}
		for _, was := range file.Entries() {
			if was.Obstacle != "" || was.Remote {
				continue
			}
			if patch, err := file.Set(was.Keys, want); err == nil {
				if now, _ := parse(t, name, string(file.Bytes())).Entry(was.Keys); !now.Equal(want) {
					t.Fatalf("%q reads as %+v", file.Bytes(), now)
				}
				file.Revert(was.Keys, patch, was.Start)
			}
			if string(file.Bytes()) != source {
				t.Fatalf("it became %q", file.Bytes())
			}
		}
	})
}
