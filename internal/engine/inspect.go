package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
)

const (
	imagesFile = "engine-images.json"
	maxIndex   = 16 << 20
	// maxImages and maxImageSize keep the record quicker to read than the engine is to ask.
	maxImages, maxImageSize = 32, 64 << 10
)

// images holds what Podman said of some images while its index had one content.
// Every pull, build, tag and removal rewrites that.
type images struct {
	Version int                        `json:"version"`
	Index   string                     `json:"index"`
	Time    time.Time                  `json:"time"`
	Answers map[string]json.RawMessage `json:"answers"`
}

// InspectImage returns the engine's account of an image. Podman takes a fifth
// of a start to give one, so it is asked again only once its images have changed.
func (e *Engine) InspectImage(ctx context.Context, ref string) ([]byte, error) {
	ask := func() ([]byte, error) { return e.Output(ctx, "image", "inspect", "--", ref) }
	index, err := bounded.File(e.ImageIndex, maxIndex)
	if err != nil {
		return ask()
	}
	var known images
	sum := fmt.Sprintf("%x", sha256.Sum256(index))
	if !load(imagesFile, &known) || known.Version != recordVersion || known.Index != sum || time.Since(known.Time).Abs() >= recordLife {
		known.Answers = nil
	}
	if answer, ok := known.Answers[ref]; ok {
		return answer, nil
	}
	answer, err := ask()
	if after, _ := bounded.File(e.ImageIndex, maxIndex); err != nil || len(answer) > maxImageSize || !bytes.Equal(index, after) || !lists(index, answer) {
		return answer, err
	}
	if known.Answers == nil || len(known.Answers) >= maxImages {
		known = images{recordVersion, sum, time.Now(), map[string]json.RawMessage{}}
	}
	known.Answers[ref] = answer
	save(imagesFile, known)
	return answer, nil
}

// lists reports whether the image is in this index, and not in a further store, whose changes would go unseen.
func lists(index, answer []byte) bool {
	var found []struct{ ID string }
	return json.Unmarshal(answer, &found) == nil && len(found) == 1 && bytes.Contains(index, []byte(`"id":"`+found[0].ID+`"`))
}
