package desk

import (
	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/config"
)

func sources() []approval.Source {
	return []approval.Source{
		approval.Waiting{},
		config.Unapproved{},
		catalog.Held{},
	}
}
