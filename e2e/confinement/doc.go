// Package confinement is the suite that every backend must pass. It runs a
// probe through the real binary, and shows each denial beside a control: the
// same action when it is granted or, if nothing can grant it, unconfined.
package confinement
