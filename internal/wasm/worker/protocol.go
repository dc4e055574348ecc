package worker

import (
	"encoding/binary"
	"errors"
	"io"
)

// Greeting is what a worker writes once it is ready. It names the protocol's
// version, since the binary may have been replaced under a running gateway.
const Greeting = "bulkhead wasm 1\n"

// MaxReason bounds the text of an answer, in bytes.
const MaxReason = 2 << 10

// ErrMalformed marks an answer that no sound worker gives.
var ErrMalformed = errors.New("it gave a malformed answer")

// Request is one call.
type Request struct {
	ID       uint64
	Input    int64
	Function string
	Module   []byte
}

// Outcome is the type of a result, or the kind of a failure.
type Outcome uint8

// The outcomes.
const (
	I32 Outcome = iota + 1
	I64
	F32
	F64
	Invalid
	Import
	NoExport
	Signature
	Range
	Trap
	Abort
	Limit
)

// Answer has a result's Bits, or a failure's Reason.
type Answer struct {
	ID      uint64
	Outcome Outcome
	Bits    uint64
	Reason  string
}

type requestHead struct {
	ID               uint64
	Input            int64
	Function, Module uint32
}

type answerHead struct {
	ID, Bits uint64
	Outcome  Outcome
	Reason   uint16
}

func send(w io.Writer, head any, text string, data []byte) error {
	message, err := binary.Append(nil, binary.LittleEndian, head)
	if err == nil {
		_, err = w.Write(append(append(message, text...), data...))
	}
	return err
}

// Send writes the request.
func (r Request) Send(w io.Writer) error {
	return send(w, requestHead{r.ID, r.Input, uint32(len(r.Function)), uint32(len(r.Module))}, r.Function, r.Module)
}

// Send writes the answer.
func (a Answer) Send(w io.Writer) error {
	return send(w, answerHead{a.ID, a.Bits, a.Outcome, uint16(len(a.Reason))}, a.Reason, nil)
}

// ReadRequest reads what the gateway sent.
func ReadRequest(r io.Reader) (Request, error) {
	var head requestHead
	if err := binary.Read(r, binary.LittleEndian, &head); err != nil {
		return Request{}, err
	}
	body := make([]byte, head.Function+head.Module)
	_, err := io.ReadFull(r, body)
	return Request{head.ID, head.Input, string(body[:head.Function]), body[head.Function:]}, err
}

// ReadAnswer reads a bounded answer to the request with that id, and refuses anything else.
func ReadAnswer(r io.Reader, id uint64) (Answer, error) {
	var head answerHead
	if err := binary.Read(r, binary.LittleEndian, &head); err != nil {
		return Answer{}, err
	}
	if head.ID != id || head.Outcome < I32 || head.Outcome > Limit || head.Reason > MaxReason {
		return Answer{}, ErrMalformed
	}
	reason := make([]byte, head.Reason)
	_, err := io.ReadFull(r, reason)
	return Answer{id, head.Outcome, head.Bits, string(reason)}, err
}
