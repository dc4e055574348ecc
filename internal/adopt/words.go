package adopt

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// width is that of the closing table.
const width = 100

// short writes the home folder as ~.
func (r *Report) short(s string) string {
	if home := r.caller.Dirs.UserHome; len(home) > 1 && (s == home || strings.HasPrefix(s, home+string(filepath.Separator))) {
		s = "~" + s[len(home):]
	}
	return text.Line(s)
}

// byFile calls visit for the servers of each file that has any, after a heading.
func (r *Report) byFile(b *strings.Builder, servers []*Server, visit func(*Server)) {
	heading := ""
	for _, s := range servers {
		next := r.short(s.File)
		if title := s.config.Client.Title; title != "" {
			next = title + ": " + next
		}
		if s.original.Project != "" {
			next += ", for " + r.short(s.original.Project)
		}
		if next != heading {
			fmt.Fprintln(b, next)
		}
		heading = next
		visit(s)
	}
}

// Plan says what Apply would do.
func (r *Report) Plan() string {
	var b strings.Builder
	r.byFile(&b, r.In(Planned), func(s *Server) {
		fmt.Fprintf(&b, "  %s\n    - %s\n    + %s\n", text.Line(s.Name), text.Line(text.Cut(s.Runs, 200)), text.Line(text.Shell(r.self, "run", s.Entry)))
		for _, line := range r.touches(s.Grants) {
			fmt.Fprintf(&b, "      %s\n", line)
		}
		for _, secret := range s.Grants.Secrets {
			if secret.Stored != "" {
				fmt.Fprintf(&b, "      %s moves from the file to the secret store\n", text.Line(secret.Name))
			}
		}
	})
	fmt.Fprintf(&b, "\nEach is installed and started confined first, and rewritten only if it lists its tools.\nTheir settings and grants go to %s.\n", r.short(r.caller.Dirs.ConfigFile()))
	return b.String()
}

// UndoPlan says what Undo would do.
func (r *Report) UndoPlan() string {
	var b strings.Builder
	r.byFile(&b, r.Servers, func(s *Server) { fmt.Fprintf(&b, "  %s\n", text.Line(s.Name)) })
	return b.String() + "\nThese will run unconfined again, with their tokens back in those files.\n"
}

func (r *Report) touches(g *Grants) (lines []string) {
	for _, path := range g.Write {
		lines = append(lines, "write "+r.short(path))
	}
	for _, path := range g.Read {
		lines = append(lines, "read "+r.short(path))
	}
	if g.Network == manifest.All || g.Network == manifest.Direct {
		lines = append(lines, "reach any outside host")
	}
	if g.Allow != nil {
		lines = append(lines, text.Line("reach "+strings.Join(g.Allow, ", ")))
	}
	if g.Private != nil {
		lines = append(lines, text.Line("at a private address: "+strings.Join(g.Private, ", ")))
	}
	for _, s := range g.Secrets {
		if s.Exposed {
			lines = append(lines, text.Line("see "+s.Name+" (exposed)"))
		} else {
			lines = append(lines, text.Line("reach "+strings.Join(s.Hosts, ", ")+" with "+s.Name+" (brokered)"))
		}
	}
	if lines == nil {
		return []string{"no files, no network"}
	}
	return lines
}

// Table lists each server with what it may touch, and then what is left to do.
func (r *Report) Table() string {
	var b strings.Builder
	nameWidth := len("SERVER")
	for _, s := range r.Servers {
		nameWidth = min(max(nameWidth, utf8.RuneCountInString(text.Line(s.Name))+2), 28)
	}
	const stateWidth = len("imported, 100 tools")
	row := func(name, state string, touches ...string) {
		for _, touch := range touches {
			for _, line := range wrap(touch, width-nameWidth-stateWidth-4) {
				fmt.Fprintln(&b, strings.TrimRight(fmt.Sprintf("%-*s  %-*s  %s", nameWidth, name, stateWidth, state, line), " "))
				name, state = "", ""
			}
		}
	}
	if len(r.Servers) > 0 {
		row("SERVER", "STATE", "MAY TOUCH")
	}
	r.byFile(&b, r.Servers, func(s *Server) { row("  "+text.Line(s.Name), s.stateInWords(), r.reach(s)...) })
	for _, f := range r.Unreadable {
		paragraph(&b, "", f.Problem.Reason, f.Problem.Remedy)
	}
	for _, s := range r.Servers {
		advice := s.Notes
		if s.Problem != nil {
			advice = slices.Concat(strings.Split(s.Problem.Reason, "\n"), []string{s.Problem.Remedy}, advice)
		}
		if len(advice) > 0 {
			paragraph(&b, fmt.Sprintf("%s (%s)", s.Name, cmp.Or(s.config.Client.Title, filepath.Base(s.File))), advice...)
		}
	}
	return strings.TrimLeft(b.String()+"\n", "\n") + strings.Join(wrap(r.summary(), width), "\n") + "\n"
}

func (s *Server) stateInWords() string {
	if s.State == Imported && s.Tools != nil {
		return "imported, " + Count(*s.Tools, "tool")
	}
	return string(s.State)
}

func (r *Report) reach(s *Server) []string {
	switch {
	case s.State == Disabled:
		return []string{"nothing, until it is enabled"}
	case s.original.Remote:
		return []string{"whatever the client sends it"}
	case s.State == Unconfined, s.State == Restored, s.State == Failed && s.Entry == "":
		return []string{"all that you can"}
	case s.Grants == nil:
		return []string{"what its entry grants"}
	}
	return r.touches(s.Grants)
}

func (r *Report) summary() string {
	if len(r.Files) == 0 {
		return "No client's config was found; name one: bulkhead import FILE"
	}
	var parts, restart []string
	for _, state := range []State{Imported, Restored, Planned, Confined, Failed, Unconfined, Disabled} {
		if n := len(r.In(state)); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, state))
		}
	}
	if len(r.Unreadable) > 0 {
		parts = append(parts, Count(len(r.Unreadable), "file")+" not read")
	}
	if parts == nil {
		return "There are no MCP servers in " + r.short(r.Files[0]) + strings.Repeat(" or the other files", min(1, len(r.Files)-1)) + "."
	}
	for _, s := range r.In(Imported, Restored) {
		restart = add(restart, s.clientTitle())
	}
	summary := strings.Join(parts, ", ") + "."
	if restart != nil {
		summary += " Restart " + strings.Join(restart, ", ") + "."
	}
	if len(r.In(Imported)) > 0 {
		summary += " To go back: bulkhead import --undo"
	} else if len(r.Importable()) > 0 {
		summary += " To confine them: bulkhead import"
	}
	return summary
}

// Count words a number of things.
func Count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// paragraph never breaks a command, which a person will copy.
func paragraph(b *strings.Builder, heading string, lines ...string) {
	b.WriteString("\n")
	indent := ""
	if heading != "" {
		indent = "  "
		fmt.Fprintln(b, text.Line(heading))
	}
	for _, line := range lines {
		words, command, hasCommand := strings.Cut(text.Line(line), ": bulkhead ")
		wrapped := wrap(words, width-len(indent)-1)
		if hasCommand {
			wrapped[len(wrapped)-1] += ":"
			wrapped = append(wrapped, "  bulkhead "+command)
		}
		if line != "" {
			b.WriteString(indent + strings.Join(wrapped, "\n"+indent) + "\n")
		}
	}
}

// wrap breaks at spaces, and indents what follows the first line.
func wrap(s string, most int) []string {
	lines := []string{""}
	for _, word := range strings.Fields(s) {
		last := &lines[len(lines)-1]
		switch {
		case *last == "":
			*last = word
		case utf8.RuneCountInString(*last+" "+word) <= most:
			*last += " " + word
		default:
			lines = append(lines, "  "+word)
		}
	}
	return lines
}
