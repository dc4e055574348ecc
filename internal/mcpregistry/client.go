package mcpregistry

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/tier"
)

const (
	pageSize = 100
	maxPages = 100
	// MaxResults bounds one search.
	MaxResults = pageSize * maxPages
	maxQuery   = 200
	// searchLife is how long a search is answered from the cache. One server is always asked for afresh.
	searchLife = 10 * time.Minute
)

// CodeNotFound is the code of a name or version that the registry doesn't have.
const CodeNotFound = "registry_not_found"

// Client reads one registry.
type Client struct {
	Registry config.Registry
	Dirs     dirs.Dirs
	// Notify is told of an answer from the cache, and of entries that were left out.
	Notify func(string)
	// Fresh keeps the cache from standing in for the registry.
	Fresh bool
}

// Search lists the latest versions of up to limit servers whose names hold
// every word of the query, without those that were deleted.
func (c Client) Search(ctx context.Context, query string, limit int) (found []*Server, more bool, err error) {
	if len(query) > maxQuery {
		return nil, false, fault.Usage("the query is longer than %d bytes", maxQuery).Fix("give a word or two of the server's name")
	}
	// The API takes one substring, so it gets the longest word.
	words := strings.Fields(strings.ToLower(query))
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	params := url.Values{"limit": {strconv.Itoa(pageSize)}, "version": {"latest"}}
	if len(words) > 0 {
		params.Set("search", words[0])
	}
	f, err := c.open()
	if err != nil {
		return nil, false, err
	}
	defer f.close()
	cursors, names, skipped := map[string]bool{}, map[string]bool{}, 0
	defer func() {
		if skipped > 0 {
			c.Notify("left out " + strconv.Itoa(skipped) + " of the registry's entries, as they don't follow its schema")
		}
	}()
	for range maxPages {
		var page struct {
			Servers  []json.RawMessage
			Metadata struct{ NextCursor string }
		}
		err := f.get(ctx, "/v0.1/servers?"+params.Encode(), searchLife, func(data []byte) error {
			if json.Unmarshal(data, &page) != nil || page.Servers == nil && !strings.Contains(string(data), `"servers"`) {
				return errors.New("it is no list of servers")
			}
			return nil
		})
		if err != nil {
			return nil, false, err
		}
		for _, data := range page.Servers {
			switch s, err := parseServer(c.Registry.URL, data); {
			case err != nil:
				skipped++
			case s.Status == tier.Deleted || names[s.Name] || !s.mentions(words):
			case len(found) == limit:
				return found, true, nil
			default:
				names[s.Name], found = true, append(found, s)
			}
		}
		next := page.Metadata.NextCursor
		if next == "" {
			return found, false, nil
		}
		if cursors[next] || len(next) > maxValue {
			return nil, false, f.badAnswer(errors.New("its pages go round in a circle"))
		}
		cursors[next] = true
		params.Set("cursor", next)
	}
	return found, true, nil
}

// mentions checks the words that the registry wasn't given.
func (s *Server) mentions(words []string) bool {
	said := strings.ToLower(s.Name + " " + s.Description)
	return len(words) < 2 || !slices.ContainsFunc(words[1:], func(word string) bool { return !strings.Contains(said, word) })
}

// Get returns NAME or NAME@VERSION, even if it was deleted: see Server.Usable.
func (c Client) Get(ctx context.Context, ref string) (s *Server, err error) {
	name, version, err := ParseRef(ref)
	if err != nil {
		return nil, err
	}
	f, err := c.open()
	if err != nil {
		return nil, err
	}
	defer f.close()
	path := "/v0.1/servers/" + url.QueryEscape(name) + "/versions/" + url.QueryEscape(version) + "?include_deleted=true"
	err = f.get(ctx, path, 0, func(data []byte) (err error) {
		if s, err = parseServer(c.Registry.URL, data); err == nil && (s.Name != name || version != "latest" && s.Version != version) {
			err = errors.New("it describes another server, " + s.Ref())
		}
		return err
	})
	if err != nil && fault.From(err).Code == CodeNotFound {
		err = fault.New(fault.ExitFailed, CodeNotFound, "%s has no server %s", c.Registry.URL, ref).Fix("check the name with a search")
	}
	if err != nil {
		return nil, err
	}
	if f.offline != nil {
		// A cached answer must not undo what the registry has said since, such as a takedown.
		r, err := tier.Open(c.Dirs.State).Receipt(s.Registry, s.Ref())
		if err != nil {
			return nil, f.offline
		}
		if r != nil && r.Status != tier.Active && s.Status != tier.Deleted {
			s.Status = r.Status
		}
	}
	return s, nil
}
