package explain

func (r Report) trust(p *page) {
	if t := r.Trust; t != nil {
		p.row("registry", t.Registry)
		p.row("tier", string(t.Tier)+": "+t.Reason)
		p.row("warning", t.Warning)
	}
}
