package explain

import "strings"

func (r Report) trust(p *page) {
	if t := r.Trust; t != nil {
		p.row("registry", t.Registry)
		p.row("tier", string(t.Tier)+": "+t.Reason)
		p.row("warning", t.Warning)
		var supplied []string
		for _, s := range r.Sources {
			supplied = append(supplied, strings.TrimSpace(s.Key+" "+s.Value)+", from "+s.From)
		}
		p.row("supplied", supplied...)
	}
}
