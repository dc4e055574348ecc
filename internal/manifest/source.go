package manifest

// Provenance says who supplied a setting that the user didn't write.
type Provenance struct {
	// Key is the setting as the config spells it, such as network.allow.
	Key string `json:"key"`
	// Value is the one rule, path or name that it added, if the key holds several.
	Value string `json:"value,omitempty"`
	// From reads after "from", as in "the catalog".
	From string `json:"from"`
}

// SourceOf returns who supplied a key's value, or nothing if the user did.
func (m *Manifest) SourceOf(key, value string) string {
	for _, s := range m.Origin.Sources {
		if s.Key == key && (s.Value == value || s.Value == "") {
			return s.From
		}
	}
	return ""
}
