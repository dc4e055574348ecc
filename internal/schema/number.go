package schema

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"
)

// longestDivided bounds the digits of the numbers in a multipleOf.
const longestDivided = 1000

// number is sign × 0.digits × 10^point, with no zero at either end of digits.
type number struct {
	sign   int
	digits []byte
	point  int64
	text   []byte
}

func isNumber(v []byte) bool { return v[0] == '-' || '0' <= v[0] && v[0] <= '9' }

func parseNumber(text []byte) number {
	n, v := number{sign: 1, text: text}, text
	if v[0] == '-' {
		n.sign, v = -1, v[1:]
	}
	if e := bytes.IndexAny(v, "eE"); e >= 0 {
		for _, digit := range bytes.TrimLeft(v[e+1:], "+-") {
			n.point = min(n.point*10+int64(digit-'0'), 1e17)
		}
		if v[e+1] == '-' {
			n.point = -n.point
		}
		v = v[:e]
	}
	whole, fraction, _ := bytes.Cut(v, []byte("."))
	if v = whole; len(fraction) > 0 {
		v = slices.Concat(whole, fraction)
	}
	n.digits = bytes.TrimLeft(v, "0")
	n.point += int64(len(whole) - (len(v) - len(n.digits)))
	if n.digits = bytes.TrimRight(n.digits, "0"); len(n.digits) == 0 {
		return number{text: text}
	}
	return n
}

// exponent is that of the last digit.
func (n number) exponent() int64 { return n.point - int64(len(n.digits)) }

func (n number) isInteger() bool { return n.exponent() >= 0 }

func (n number) compare(m number) int {
	if n.sign != m.sign {
		return cmp.Compare(n.sign, m.sign)
	}
	return n.sign * cmp.Or(cmp.Compare(n.point, m.point), bytes.Compare(n.digits, m.digits))
}

// multipleOf takes an m above zero.
func (n number) multipleOf(m number) bool {
	shift := n.exponent() - m.exponent()
	if n.sign == 0 || shift < 0 {
		return n.sign == 0
	}
	a, _ := new(big.Int).SetString(string(n.digits), 10)
	b, _ := new(big.Int).SetString(string(m.digits), 10)
	a.Mul(a, new(big.Int).Exp(big.NewInt(10), big.NewInt(shift), b))
	return a.Mod(a, b).Sign() == 0
}
