package schema

import (
	"fmt"
	"strings"
	"testing"
)

// Tools that are made from an OpenAPI document look like this.
func TestALargeSchemaOfManyReferencesIsChecked(t *testing.T) {
	var properties, definitions []string
	for i := range 2000 {
		properties = append(properties, fmt.Sprintf(`"p%d":{"$ref":"#/$defs/d%[1]d"}`, i))
		definitions = append(definitions, fmt.Sprintf(`"d%d":{"const":%[1]d,"description":%q}`, i, strings.Repeat("x", 300)))
	}
	s, err := Compile(fmt.Appendf(nil, `{"properties":{%s},"$defs":{%s}}`, strings.Join(properties, ","), strings.Join(definitions, ",")))
	if err != nil {
		t.Fatal(err)
	}
	if fits, misfit := s.Check([]byte(`{"p1999":1999}`)), s.Check([]byte(`{"p1999":1998}`)); fits != nil || misfit == nil {
		t.Errorf("what fits gives %v, and what doesn't %v", fits, misfit)
	}
}
