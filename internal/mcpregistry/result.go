package mcpregistry

import (
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// Result is a server as a search reports it.
type Result struct {
	Name        string        `json:"name"`
	Version     string        `json:"version"`
	Description string        `json:"description"`
	Repository  string        `json:"repository,omitempty"`
	Status      string        `json:"status"`
	Tier        manifest.Tier `json:"tier"`
	Types       []Kind        `json:"types"`
}

// Results gives each server the tier that it would have.
func Results(servers []*Server, lists tier.Lists) []Result {
	results := []Result{}
	for _, s := range servers {
		t, _ := lists.Of(s.Registry, s.Name, s.Status)
		results = append(results, Result{s.Name, s.Version, s.Description, s.Repository, s.Status, t, s.Offers()})
	}
	return results
}
