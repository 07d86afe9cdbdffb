package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"fptload/internal/input"
)

const maxPEMFile = 4 << 20

type tlsFlags struct {
	ca, cert, key string
	insecure      bool
}

func (f *tlsFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.ca, "cacert", "", "PEM `file` of the CAs to trust, in place of the system's")
	flags.StringVar(&f.cert, "cert", "", "PEM `file` of a client certificate")
	flags.StringVar(&f.key, "key", "", "PEM `file` of that certificate's key")
	flags.BoolVar(&f.insecure, "insecure", false, "do not verify the agent's certificate")
}

func (f *tlsFlags) config() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: f.insecure}
	if f.ca != "" {
		pem, err := readPEM("--cacert", f.ca)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--cacert: %s holds no certificate; it should have a line -----BEGIN CERTIFICATE-----", f.ca)
		}
	}
	if f.cert == "" && f.key == "" {
		return config, nil
	}
	if f.cert == "" || f.key == "" {
		return nil, errors.New("--cert and --key go together, as in --cert client.pem --key client-key.pem")
	}
	cert, certErr := readPEM("--cert", f.cert)
	key, keyErr := readPEM("--key", f.key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("--cert and --key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func readPEM(flag, path string) ([]byte, error) {
	text, err := input.ReadText(path, maxPEMFile)
	if err != nil {
		return nil, fmt.Errorf("%s takes a PEM file: %w", flag, err)
	}
	return []byte(text), nil
}
