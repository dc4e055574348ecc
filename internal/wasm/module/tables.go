package module

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The limits that CapTables sets.
const (
	MaxTables       = 16
	MaxTableEntries = 1 << 20
)

// ErrTableLimit marks a module that starts beyond those limits.
var ErrTableLimit = errors.New("its tables are too large")

const funcref, externref = 0x70, 0x6f

// CapTables returns the module with a maximum on each table, at which
// table.grow fails. The engine has a setting for memory, and none for tables.
func CapTables(module []byte) ([]byte, error) {
	capped := append(make([]byte, 0, len(module)+8*MaxTables), Header...)
	err := eachSection(module, func(id byte, whole []byte, r *reader) {
		if id != tableSection {
			capped = append(capped, whole...)
			return
		}
		tables := r.cappedTables()
		capped = append(binary.AppendUvarint(append(capped, id), uint64(len(tables))), tables...)
	})
	return capped, err
}

func (r *reader) cappedTables() []byte {
	count := r.number()
	if count > MaxTables {
		r.fail(fmt.Errorf("%w: there are %d, and the limit is %d", ErrTableLimit, count, MaxTables))
		return nil
	}
	tables := []byte{byte(count)}
	for range count {
		element := r.byte()
		if element != funcref && element != externref {
			r.fail(errFeature)
		}
		least, most := r.limits()
		if least > MaxTableEntries {
			r.fail(fmt.Errorf("%w: one starts with %d entries, and the limit is %d", ErrTableLimit, least, MaxTableEntries))
		}
		tables = binary.AppendUvarint(append(tables, element, 1), uint64(least))
		tables = binary.AppendUvarint(tables, uint64(min(most, MaxTableEntries)))
	}
	return append(tables, r.rest...)
}
