// Package trust gathers the root certificates that the gateway and a sandbox rely on.
package trust

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
)

const maxFile = 4 << 20

// Load reads a file of roots, PEM or DER, and returns them as PEM. Anything
// else in the file, such as a private key, is left out.
func Load(path string) ([]byte, error) {
	roots, err := read(path)
	for rest := roots; err == nil && len(rest) > 0; {
		var block *pem.Block
		block, rest = pem.Decode(rest)
		_, err = x509.ParseCertificate(block.Bytes)
	}
	if err != nil {
		return nil, fault.Usage("network.ca: %s: %w", path, err).Fix("name a file of certificates in PEM form")
	}
	return roots, nil
}

func read(path string) ([]byte, error) {
	data, err := bounded.File(path, maxFile)
	if errors.Is(err, bounded.ErrNotRegular) || errors.Is(err, bounded.ErrTooLarge) {
		return nil, errors.New("it is not a file of at most 4 MiB")
	} else if err != nil {
		return nil, errors.Unwrap(err)
	}
	if _, err := x509.ParseCertificate(data); err == nil {
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: data}), nil
	}
	if decoded, _, err := text.Decode(data); err == nil {
		data = []byte(decoded)
	}
	var roots bytes.Buffer
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			_ = pem.Encode(&roots, &pem.Block{Type: block.Type, Bytes: block.Bytes})
		}
	}
	if roots.Len() == 0 {
		return nil, errors.New("it holds no certificate")
	}
	return roots.Bytes(), nil
}

// Pool returns the host's roots, SSL_CERT_FILE honoured, plus extra.
func Pool(extra []byte) *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		// Go reads the variable only on other systems.
		pool.AppendCertsFromPEM(named("SSL_CERT_FILE"))
	}
	pool.AppendCertsFromPEM(extra)
	return pool
}

// SystemPool is Pool without what variables name.
func SystemPool(extra []byte) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(slices.Concat(system(), extra))
	return pool
}

// File is a file of roots for a client, with the variables that must point at it.
type File struct {
	Name      string
	PEM       []byte
	Variables []string
}

// Files returns what makes clients trust what they would on the host, plus
// extra. It returns none where their defaults do that already.
func Files(extra []byte) []File {
	var files []File
	if roots := named("SSL_CERT_FILE"); len(roots)+len(extra) > 0 {
		if len(roots) == 0 {
			roots = system()
		}
		// These variables replace the store, so it comes whole.
		files = append(files, File{"ca-bundle.pem", slices.Concat(roots, extra), []string{
			"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE",
			"PIP_CERT", "HTTPLIB2_CA_CERTS", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
		}})
	}
	// Node adds these to its own roots, and pays for each at every start.
	if roots := slices.Concat(named("NODE_EXTRA_CA_CERTS"), extra); len(roots) > 0 {
		files = append(files, File{"ca-extra.pem", roots, []string{"NODE_EXTRA_CA_CERTS", "DENO_CERT"}})
	}
	return files
}

// named returns the roots in the file that a variable names. Like the programs
// that own these variables, it takes an unreadable file for none.
func named(variable string) []byte {
	return hostRoots(os.Getenv(variable))
}

// lastRead spares each further sandbox of a gateway the decoding of the same file.
var lastRead sync.Map // of reading, by path

type reading struct {
	info  os.FileInfo
	roots []byte
}

func hostRoots(path string) []byte {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if last, ok := lastRead.Load(path); ok {
		if r := last.(reading); os.SameFile(r.info, info) && r.info.ModTime().Equal(info.ModTime()) && r.info.Size() == info.Size() {
			return r.roots
		}
	}
	roots, err := read(path)
	if err == nil {
		lastRead.Store(path, reading{info, roots})
	}
	return roots
}

func system() []byte {
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if roots := hostRoots(path); roots != nil {
			return roots
		}
	}
	return nil
}
