package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/mcpregistry"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/secret"
	"github.com/bulkhead/bulkhead/internal/text"
)

// storedSecret is a declared secret that the entry reads from the store.
type storedSecret struct{ name, stored, value string }

// chooseSecrets puts in the plan each declared secret that is to be used, and
// returns the grants that are left. Only a person's flag reads a variable.
func (a *adder) chooseSecrets(server *mcpregistry.Server, plan *mcpregistry.Plan) (chosen []storedSecret, grants []config.Grant, err error) {
	grants = slices.Clone(a.flags.grants)
	namespace, _, _ := strings.Cut(server.Name, "/")
	for _, s := range plan.Secrets {
		var hosts []string
		var named, exposed bool
		grants = slices.DeleteFunc(grants, func(g config.Grant) bool {
			name, list, _ := strings.Cut(g.Value, "@")
			switch {
			case g.Flag == "expose-secret" && g.Value == s.Name:
				exposed = true
			case g.Flag == "secret" && name == s.Name && (list != "" || s.Hosts != nil):
				if named = true; list == "" {
					list = strings.Join(s.Hosts, ",")
				}
				hosts = append(hosts, strings.Split(list, ",")...)
			default:
				return false
			}
			return true
		})
		use := storedSecret{name: s.Name, stored: namespace + "/" + plan.Entry.Name + "/" + s.Name}
		wanted := true
		switch {
		case named && exposed:
			err = fault.Usage("%s can't be both held to hosts and exposed", s.Name).Fix("leave out one of the two flags")
		case named || exposed:
			use.value = os.Getenv(s.Name)
		case a.asks():
			hosts, wanted, err = askAbout(s)
		case s.Required && s.Hosts != nil:
			hosts = s.Hosts
		case s.Required && !a.dryRun:
			err = fault.New(fault.ExitUsage, "secret_hosts_unknown", "%s needs the secret %s, and the registry doesn't say where that may be sent", server.Ref(), s.Name).
				Fix("name its hosts with --secret %s@HOST, or hand it over with --expose-secret %[1]s", s.Name)
		default:
			wanted = false
		}
		switch {
		case err != nil:
			return nil, nil, err
		case wanted:
			plan.Use(s, use.stored, hosts)
			chosen = append(chosen, use)
			if _, err := secret.OpenStore(a.client.Dirs).Entry(use.stored); err == nil && use.value == "" {
				plan.Notes = append(plan.Notes, "unless you give another, it will get the value that an earlier server left as "+use.stored+"; another --name avoids that")
			}
		default:
			plan.Notes = append(plan.Notes, fmt.Sprintf("left out the secret %s; --secret %[1]s@HOST adds it", s.Name))
		}
	}
	return chosen, grants, nil
}

// askAbout returns no hosts for a secret that is to be exposed.
func askAbout(s mcpregistry.Secret) (hosts []string, wanted bool, err error) {
	fmt.Fprintln(os.Stderr, strings.TrimSuffix("The server declares the secret "+s.Name+": "+s.Description, ": "))
	if !s.Required {
		answer, err := readSeen("It is optional. Give it one? [y/N] ")
		if answer = strings.ToLower(answer); err != nil || answer != "y" && answer != "yes" {
			return nil, false, err
		}
	}
	if s.Hosts != nil {
		return s.Hosts, true, nil
	}
	for range 3 {
		answer, err := readSeen(`Which hosts may get it? (such as api.example.com, or "expose" to hand it to the server): `)
		if err != nil || answer == "expose" {
			return nil, true, err
		}
		// A token that was pasted here by mistake has no dot, and must not be written to the config.
		hosts = strings.Fields(strings.ReplaceAll(answer, ",", " "))
		if len(hosts) > 0 && !slices.ContainsFunc(hosts, func(h string) bool { return !strings.ContainsAny(h, ".:") || rule.CheckSecretHost(h) != nil }) {
			return hosts, true, nil
		}
		warn("that is not a list of hosts; the secret itself is asked for later")
	}
	return nil, false, fault.New(fault.ExitUsage, "secret_hosts_unknown", "%s has no hosts, so nothing was changed", s.Name).Fix("find the API's host in the server's documentation")
}

func (a *adder) readValues(secrets []storedSecret) (err error) {
	for i := range secrets {
		if s := &secrets[i]; s.value == "" && a.asks() {
			if s.value, err = readUnseen("value of " + s.name + ": "); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *adder) store(secrets []storedSecret) error {
	store := secret.OpenStore(a.client.Dirs)
	for _, s := range secrets {
		if value := strings.TrimSpace(s.value); value != "" {
			if err := store.Set(a.cmd.Context(), s.stored, value); err != nil {
				return err
			}
		}
		if entry, err := store.Entry(s.stored); err == nil {
			warn(s.name + " is kept as " + s.stored + " in " + placeOf(store, entry))
		} else {
			warn(s.name + " has no value yet, and the server won't start without one\n  store it: " + text.Shell("bulkhead", "secret", "set", s.stored))
		}
	}
	return nil
}
