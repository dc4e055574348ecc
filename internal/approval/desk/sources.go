package desk

import (
	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/pin"
)

func sources() []approval.Source {
	return []approval.Source{
		approval.Waiting{},
		pin.Held{},
		config.Unapproved{},
		catalog.Held{},
	}
}
