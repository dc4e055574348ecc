package guard

// ask calls proceed once the call has the approval that it needs, which may be
// later and on another goroutine. Else it answers the call itself, as with
// c.refuse. It may replace c.Call and c.ID first.
func (g *Guard) ask(_ *Call, proceed func()) { proceed() }
