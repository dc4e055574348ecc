package dashboard

import "slices"

// recent keeps the values that were used last.
type recent[K comparable, V any] struct {
	most   int
	keys   []K // oldest first
	values map[K]*V
}

func newRecent[K comparable, V any](most int) *recent[K, V] {
	return &recent[K, V]{most: most, values: map[K]*V{}}
}

// add returns the value at key, in its place, or else first as the newest.
func (r *recent[K, V]) add(key K, first V) *V {
	if r.values[key] == nil {
		if len(r.keys) == r.most {
			delete(r.values, r.keys[0])
			r.keys = r.keys[1:]
		}
		r.keys, r.values[key] = append(r.keys, key), &first
	}
	return r.values[key]
}

// touch is add that makes the value the newest either way.
func (r *recent[K, V]) touch(key K, first V) *V {
	v := r.add(key, first)
	if r.keys[len(r.keys)-1] != key {
		i := slices.Index(r.keys, key)
		r.keys = append(slices.Delete(r.keys, i, i+1), key)
	}
	return v
}

func (r *recent[K, V]) newestFirst() []*V {
	values := make([]*V, 0, len(r.keys))
	for _, key := range slices.Backward(r.keys) {
		values = append(values, r.values[key])
	}
	return values
}
