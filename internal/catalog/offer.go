package catalog

import (
	"cmp"
	"slices"
	"strings"
)

// An offer is one thing that an entry grants, as a verb and its words. Records
// hold offers, so their spelling is a stored format.
const (
	offerAnyHost = "reach-any-host"
	offerReach   = "reach"  // HOST
	offerSend    = "send"   // SECRET HOST
	offerQuery   = "query"  // SECRET PARAMETER
	offerPass    = "pass"   // VARIABLE
	offerFollow  = "follow" // VARIABLE
	offerRead    = "read"   // OPTION, or operands
	offerWrite   = "write"  // likewise
	offerBrowser = "browser"

	operands = "operands"
)

func offer(words ...string) string { return strings.Join(words, " ") }

// offers lists all that e grants. Env and Args act inside the sandbox, and grant nothing.
func (e Entry) offers() []string {
	var all []string
	e.within(func(o string) bool {
		all = union(all, []string{o})
		return true
	})
	return all
}

// within returns e less the offers that keep refuses.
func (e Entry) within(keep func(offer string) bool) Entry {
	hosts := func(all []string, verb ...string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(host string) bool { return !keep(offer(append(verb, host)...)) })
	}
	kept := e
	kept.Secrets, kept.Settings, kept.Folders = nil, nil, nil
	kept.AnyHost = e.AnyHost && keep(offerAnyHost)
	kept.Hosts = hosts(e.Hosts, offerReach)
	for _, s := range e.Secrets {
		if s.Query != "" && !keep(offer(offerQuery, s.Name, s.Query)) {
			s.Query = ""
		}
		reached := slices.DeleteFunc(slices.Clone(s.Hosts), func(host string) bool { return !keep(offer(offerReach, withPort(host))) })
		s.Hosts = hosts(reached, offerSend, s.Name)
		for _, host := range reached {
			if !slices.Contains(s.Hosts, host) {
				kept.Hosts = union(kept.Hosts, []string{withPort(host)})
			}
		}
		if len(s.Hosts) > 0 {
			kept.Secrets = append(kept.Secrets, s)
		}
	}
	for _, s := range e.Settings {
		if keep(offer(offerPass, s.Name)) {
			s.Address = s.Address && keep(offer(offerFollow, s.Name))
			kept.Settings = append(kept.Settings, s)
		}
	}
	for _, f := range e.Folders {
		if which := cmp.Or(f.Flag, operands); keep(offer(offerRead, which)) {
			f.Write = f.Write && keep(offer(offerWrite, which))
			kept.Folders = append(kept.Folders, f)
		}
	}
	if e.Browser != nil && !keep(offerBrowser) {
		kept.Browser = nil
	}
	return kept
}

// withPort is the rule for what a secret's host opens.
func withPort(host string) string {
	if strings.Contains(host, ":") {
		return host
	}
	return host + ":443"
}

// covers reports whether an offer is among those granted, or narrower than one.
func covers(granted []string, o string) bool {
	if slices.Contains(granted, o) {
		return true
	}
	host, reaches := strings.CutPrefix(o, offerReach+" ")
	return reaches && slices.Contains(granted, offerAnyHost) && outsideName(host)
}

// inWords says what an offer allows.
func inWords(o string) string {
	verb, rest, _ := strings.Cut(o, " ")
	first, second, _ := strings.Cut(rest, " ")
	folders := "the folder after " + rest
	if rest == operands {
		folders = "the folders among its arguments"
	}
	switch verb {
	case offerAnyHost:
		return "reach every outside host"
	case offerSend:
		return "send the secret " + first + " to " + second
	case offerQuery:
		return "put the secret " + first + " in the query parameter " + second
	case offerPass:
		return "get the variable " + rest
	case offerFollow:
		return "send its secrets to the host that " + rest + " names"
	case offerRead, offerWrite:
		return verb + " " + folders
	case offerBrowser:
		return "run the installed browser, with higher limits"
	}
	return o
}
