// Package config compiles grant flags and config files to manifests.
package config
