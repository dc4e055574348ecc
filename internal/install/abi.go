package install

import (
	"context"
	"fmt"
	"os"
)

// builtFor is the Node under which an install's native addons were made.
type builtFor struct {
	// File tells a change of Node without running it.
	File string `json:"file"`
	ABI  string `json:"abi"`
}

func (r *request) nodeFile() string {
	path := npm{r}.realPath("node")
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(path, " ", info.Size(), " ", info.ModTime().UnixNano())
}

func (r *request) sameNode(rec *record) bool { return rec.Node == nil || rec.Node.File == r.nodeFile() }

func (j *job) askNode(ctx context.Context) (*builtFor, error) {
	node, err := j.tool("node")
	if err != nil {
		return nil, err
	}
	built := &builtFor{File: j.nodeFile()}
	built.ABI, err = j.ask(ctx, step{name: "node", program: node, args: []string{"-p", "process.versions.modules"}, alone: true})
	return built, err
}

// suitsNode reports whether another Node can load the addons on record, and then notes that Node.
func (j *job) suitsNode(ctx context.Context, rec *record) (bool, error) {
	now, err := j.askNode(ctx)
	if err != nil {
		return false, err
	}
	if now.ABI != rec.Node.ABI {
		j.say("Node's ABI has changed from %s to %s, so the same versions are installed again for their native addons", rec.Node.ABI, now.ABI)
		return false, nil
	}
	rec.Node = now
	return true, j.slot.write(rec)
}
