package desk

import (
	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/catalog"
)

func sources() []approval.Source {
	return []approval.Source{
		approval.Waiting{},
		catalog.Held{},
	}
}
