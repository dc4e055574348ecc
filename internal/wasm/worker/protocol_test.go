package worker

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestOnlyASoundAnswerIsRead(t *testing.T) {
	sound := Answer{ID: 7, Outcome: Trap, Bits: 1, Reason: strings.Repeat("x", MaxReason)}
	for name, c := range map[string]struct {
		answer Answer
		cut    int
		want   error
	}{
		"sound":           {sound, 0, nil},
		"cut short":       {sound, 1, io.ErrUnexpectedEOF},
		"another call's":  {Answer{ID: 6, Outcome: I32}, 0, ErrMalformed},
		"no outcome":      {Answer{ID: 7}, 0, ErrMalformed},
		"unknown outcome": {Answer{ID: 7, Outcome: Limit + 1}, 0, ErrMalformed},
		"too long":        {Answer{ID: 7, Outcome: Trap, Reason: sound.Reason + "x"}, 0, ErrMalformed},
	} {
		var pipe bytes.Buffer
		if err := c.answer.Send(&pipe); err != nil {
			t.Fatal(err)
		}
		pipe.Truncate(pipe.Len() - c.cut)
		if got, err := ReadAnswer(&pipe, 7); !errors.Is(err, c.want) || err == nil && got != sound {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
