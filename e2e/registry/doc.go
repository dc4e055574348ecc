// Package registry tests search, add and trust tiers on the real binary, against a registry on loopback.
package registry
