package broker

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"github.com/sandbox/sandbox/internal/hostrule"
)

// An engine's VM can be hours behind after a laptop's sleep.
const (
	clockSlack = 48 * time.Hour
	lifetime   = 365 * 24 * time.Hour
)

// authority signs for one session. Its keys exist only in this process's memory.
type authority struct {
	certificate  *x509.Certificate
	key, leafKey *ecdsa.PrivateKey
}

func newAuthority() (*authority, error) {
	var a authority
	var err error
	if a.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	if a.leafKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "sandbox session " + rand.Text()[:8]},
		NotBefore:             time.Now().Add(-clockSlack),
		NotAfter:              time.Now().Add(lifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	if a.certificate, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	return &a, nil
}

// Authority returns the PEM certificate that the container has to trust, or nil if there is nothing to broker.
func (b *Broker) Authority() []byte {
	if b.authority == nil {
		return nil
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.authority.certificate.Raw})
}

// Certificate signs for a target that the broker covers. Nothing is cached: a wildcard has endless names.
func (b *Broker) Certificate(t hostrule.Target) (*tls.Certificate, error) {
	a := b.authority
	template := &x509.Certificate{
		Subject:     pkix.Name{Organization: []string{"sandbox gateway"}},
		NotBefore:   a.certificate.NotBefore,
		NotAfter:    a.certificate.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if addr, ok := t.Addr(); ok {
		template.IPAddresses = []net.IP{addr.AsSlice()}
	} else {
		template.DNSNames = []string{t.Host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, a.leafKey.Public(), a.key)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}, nil
}
