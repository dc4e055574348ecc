package audit

import "slices"

// Skip moves on until no more than keep bytes are unread. The next line may
// then be the end of one, and lines' numbers count from there.
func (r *Reader) Skip(keep int64) error {
	s, err := takeSnapshot(r.dir)
	if err != nil {
		return err
	}
	defer s.close()
	for _, f := range slices.Backward(s.files) {
		if keep -= f.size; keep > 0 {
			continue
		}
		if f.first > r.segment || f.first == r.segment && -keep > r.offset {
			r.segment, r.offset, r.number = f.first, -keep, 0
		}
		break
	}
	return nil
}
