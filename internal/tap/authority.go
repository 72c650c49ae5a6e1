package tap

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"sync"
	"time"
)

// Handlers live in virtual time, so a certificate must hold at any date that a run may choose.
var (
	validFrom  = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	validUntil = time.Date(2099, 12, 31, 0, 0, 0, 0, time.UTC)
)

// Authority is a throwaway certificate authority, whose key never leaves memory. It is safe for
// concurrent use.
type Authority struct {
	root    *x509.Certificate
	rootKey *ecdsa.PrivateKey
	hostKey *ecdsa.PrivateKey
	byHost  sync.Map
}

// NewAuthority creates an authority. One serves every run of a process.
func NewAuthority() (*Authority, error) {
	a := &Authority{}
	var err error
	for _, key := range []**ecdsa.PrivateKey{&a.rootKey, &a.hostKey} {
		if *key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, fmt.Errorf("creating the tap's keys: %w", err)
		}
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Aftermath throwaway CA"},
		NotBefore: validFrom, NotAfter: validUntil,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, a.rootKey.Public(), a.rootKey)
	if err == nil {
		a.root, err = x509.ParseCertificate(der)
	}
	if err != nil {
		return nil, fmt.Errorf("creating the tap's certificate: %w", err)
	}
	return a, nil
}

// PEM returns the certificate that a handler must trust.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw})
}

func (a *Authority) certificate(host string) (*tls.Certificate, error) {
	if known, ok := a.byHost.Load(host); ok {
		return known.(*tls.Certificate), nil
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Aftermath"}},
		NotBefore: validFrom, NotAfter: validUntil,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.root, a.hostKey.Public(), a.rootKey)
	if err != nil {
		return nil, fmt.Errorf("creating a certificate for %q: %w", host, err)
	}
	certificate := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.hostKey}
	a.byHost.Store(host, certificate)
	return certificate, nil
}
