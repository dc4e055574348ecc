//go:build full

package terminal

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// typing drives an interactive shell, $1, on a terminal: it runs $2, and then
// types the line $3, a tab and a return, with the completed line to be echoed.
const typing = `
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2; echo REA''DY"
zpty -r shell screen '*READY*'
zpty -w shell "$3"$'\t\001'"echo GO''T "$'\005'" EN''D"
zpty -r shell screen '*GOT*END*'
zpty -d shell
print -r -- "$screen"
`

func TestRealShellsComplete(t *testing.T) {
	for shell, command := range map[string]func(t *testing.T, line string) []string{
		"bash": func(t *testing.T, line string) []string {
			return []string{testbed.Tool(t, "zsh"), "-fc", typing, "-", "bash --norc", ". /usr/share/bash-completion/bash_completion; . ./script", line}
		},
		"zsh": func(t *testing.T, line string) []string {
			return []string{testbed.Tool(t, "zsh"), "-fc", typing, "-", "zsh -f", "bindkey -e; cp script _bulkhead; fpath+=$PWD; autoload compinit; compinit -u", line}
		},
		"fish": func(t *testing.T, line string) []string {
			return []string{testbed.Tool(t, "fish"), "--no-config", "-c", "source script; complete -C $argv[1]", line}
		},
		"powershell": func(t *testing.T, line string) []string {
			return []string{testbed.Fetched(t, "pwsh"), "-NoProfile", "-Command",
				"Get-Content script | Out-String | Invoke-Expression; $l = '" + line + "'; (TabExpansion2 $l $l.Length).CompletionMatches.CompletionText"}
		},
	} {
		t.Run(shell, func(t *testing.T) {
			u := withServers(t)
			testbed.WriteFile(t, filepath.Join(u.Dir, "script"), u.Run("completion", shell).Want(t, 0).Stdout)
			for line, want := range map[string]string{"bulkhead run --read . no": "notes", "bulkhead serve --profile w": "work"} {
				argv := append([]string{"60"}, command(t, line)...)
				cmd := exec.Command("timeout", argv...)
				cmd.Dir, cmd.Env = u.Dir, append(u.Env, "TERM=vt100", "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off",
					"PATH="+filepath.Dir(testbed.Binary(t))+":"+strings.TrimPrefix(u.Env[0], "PATH="))
				testbed.Finish(t, cmd).Want(t, 0, want)
			}
		})
	}
}
