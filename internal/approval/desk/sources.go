package desk

import (
	"github.com/bulkhead/bulkhead/internal/approval"
)

func sources() []approval.Source {
	return []approval.Source{
		approval.Waiting{},
	}
}
