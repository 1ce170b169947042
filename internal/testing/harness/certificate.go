package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"path/filepath"
	"time"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// companyCertificate returns a certificate for servers on loopback, under both of loopback's names. The first call makes
// it, and gives the user its authority in SSL_CERT_FILE, as a company would.
func (u *User) companyCertificate() tls.Certificate {
	u.T.Helper()
	if u.certificate != nil {
		return *u.certificate
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.Succeed(u.T, err)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "company"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must.Succeed(u.T, err)
	authority, err := x509.ParseCertificate(der)
	must.Succeed(u.T, err)
	template = &x509.Certificate{Subject: pkix.Name{CommonName: "site"}, DNSNames: []string{hostrule.Loopback, "localhost"}, NotBefore: from, NotAfter: until}
	leaf, err := x509.CreateCertificate(rand.Reader, template, authority, key.Public(), key)
	must.Succeed(u.T, err)

	file := filepath.Join(u.Home, "company.pem")
	u.Write(file, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	u.Setenv("SSL_CERT_FILE=" + file)
	u.certificate = &tls.Certificate{Certificate: [][]byte{leaf}, PrivateKey: key}
	return *u.certificate
}
