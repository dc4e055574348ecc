package view

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Hostname is what a sandbox calls itself.
const Hostname = "bulkhead"

// systemPaths are shown where they exist: programs, and the parts of /etc that
// programs need and that say nothing about the user.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release",
	"/etc/mime.types", "/etc/protocols", "/etc/services", "/etc/terminfo", "/etc/fonts",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/openssl.cnf",
	"/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf", "/etc/pki/ca-trust/extracted",
	"/etc/ca-certificates/extracted", "/etc/crypto-policies",
}

// notPrograms lie among the programs, and hold people's code, data or tokens.
var notPrograms = []string{
	"/usr/src", "/usr/local/src", "/usr/local/var", "/usr/etc/npmrc", "/usr/local/etc/npmrc",
}

func (p *planner) addSystem() {
	for _, path := range systemPaths {
		if r, err := trace(path); err == nil {
			p.show(r)
		}
	}
	for _, path := range notPrograms {
		if r, err := trace(path); err == nil && p.tree.shows(r.real) {
			p.tree[r.real] = Entry{Kind: Hide, Path: r.real, Dir: r.dir}
		}
	}
	for _, home := range p.homes {
		if _, isProgramFolder := p.tree[home]; !isProgramFolder && p.tree.shows(home) && !systemHome(home) {
			p.tree[home] = Entry{Kind: Hide, Path: home, Dir: true}
		}
	}
}

func (p *planner) addScratch() {
	for _, dir := range []string{"/tmp", "/dev/shm"} {
		p.tree[dir] = Entry{Kind: Scratch, Path: dir, Dir: true, Writable: true, Private: true}
	}
	for _, s := range p.Manifest.Filesystem.Scratch {
		p.tree[s.Path] = Entry{Kind: Scratch, Path: s.Path, Dir: true, Writable: true, Private: true, Size: s.Size, NoExec: true}
	}
}

// systemHome reports whether home is a program folder that service accounts are given as theirs.
func systemHome(home string) bool { return home == "/usr/bin" || home == "/usr/sbin" }

// show makes a host path visible, read-only, unless it already is.
func (p *planner) show(r route) {
	p.tree.addLinks(r)
	if !p.tree.shows(r.real) {
		p.tree[r.real] = Entry{Kind: Bind, Path: r.real, Dir: r.dir}
	}
}

// addFiles adds what Bulkhead writes for the sandbox. Under a grant of /etc,
// the host's accounts are shown but its name servers, which can't be reached, are not.
func (p *planner) addFiles(home string) {
	name := strings.Map(keepInUserName, os.Getenv("USER"))
	if name == "" {
		name = "user"
	}
	uid, gid := os.Getuid(), os.Getgid()
	if user := p.Manifest.User; user != 0 {
		name, uid, gid = "sandbox", user, user
	}
	for path, data := range map[string]string{
		"/etc/passwd":   fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\n", name, uid, gid, home),
		"/etc/group":    fmt.Sprintf("%s:x:%d:\n", name, gid),
		"/etc/hostname": Hostname + "\n",
	} {
		if !p.tree.shows(path) {
			p.tree[path] = Entry{Kind: File, Path: path, Data: data}
		}
	}
	p.addFile("/etc/hosts", "127.0.0.1 localhost "+Hostname+"\n::1 localhost\n")
	p.addFile("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
	for path, data := range p.Files {
		p.addFile(path, data)
	}
}

func (p *planner) addFile(path, data string) {
	if p.tree.shows(filepath.Dir(path)) {
		if _, err := os.Lstat(path); err != nil {
			return // there is nothing to lay it over, and the host's folder is not ours to write
		}
	}
	p.tree[path] = Entry{Kind: File, Path: path, Data: data}
}

func keepInUserName(r rune) rune {
	if r <= ' ' || r == ':' {
		return -1
	}
	return r
}
