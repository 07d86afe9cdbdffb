package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/internal/base/input"
)

const maxPEMFile = 4 << 20

// tlsFlags are the flags of a TLS client.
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
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--cacert: %s holds no certificate; "+
				"it should have a line -----BEGIN CERTIFICATE-----", f.ca)
		}
	}
	if f.cert == "" && f.key == "" {
		return config, nil
	}
	if f.cert == "" || f.key == "" {
		return nil, errors.New("--cert and --key go together, as in --cert client.pem --key client-key.pem")
	}
	var err error
	config.Certificates, err = readKeyPair("--cert", f.cert, "--key", f.key)
	return config, err
}

// serverTLSFlags make a fake serve https.
type serverTLSFlags struct{ cert, key string }

func (f *serverTLSFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.cert, "tls-cert", "", "PEM `file` of a certificate to serve https with")
	cmd.Flags().StringVar(&f.key, "tls-key", "", "PEM `file` of that certificate's key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// config returns nil if the user gave no certificate.
func (f *serverTLSFlags) config() (*tls.Config, error) {
	if f.cert == "" {
		return nil, nil
	}
	certificates, err := readKeyPair("--tls-cert", f.cert, "--tls-key", f.key)
	return &tls.Config{Certificates: certificates}, err
}

func readKeyPair(certFlag, certPath, keyFlag, keyPath string) ([]tls.Certificate, error) {
	cert, certErr := readPEM(certFlag, certPath)
	key, keyErr := readPEM(keyFlag, keyPath)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", certFlag, keyFlag, err)
	}
	return []tls.Certificate{pair}, nil
}

func readPEM(flag, path string) ([]byte, error) {
	text, err := input.ReadText(path, maxPEMFile)
	if err != nil {
		return nil, fmt.Errorf("%s takes a PEM file: %w", flag, err)
	}
	return []byte(text), nil
}
