package dialect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// ErrTLS marks a connection that failed because one side did not accept the other's TLS.
var ErrTLS = errors.New("TLS has failed")

// tlsOptions are the options of MySQL's own clients, which the driver lacks.
type tlsOptions struct{ mode, ca, cert, key string }

// takeTLSOptions removes the options from a URL's query. Each may be spelt with a dash or an underscore.
func takeTLSOptions(rawQuery string) (options tlsOptions, rest string) {
	fields := map[string]*string{"ssl-mode": &options.mode, "ssl-ca": &options.ca, "ssl-cert": &options.cert, "ssl-key": &options.key}
	var others []string
	for pair := range strings.SplitSeq(rawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		field := fields[strings.ReplaceAll(name, "_", "-")]
		if field == nil {
			others = append(others, pair)
			continue
		}
		decoded, _ := url.PathUnescape(value) // A bare % is taken as it stands.
		*field = cmp.Or(decoded, value)
	}
	return options, strings.Join(others, "&")
}

// modeFor gives ssl-mode, or else what the driver's own option tls means. A CA alone is checked as MySQL's clients check it.
func (o tlsOptions) modeFor(config *mysql.Config) string {
	switch {
	case o.mode != "":
		return strings.ToUpper(strings.ReplaceAll(o.mode, "-", "_"))
	case o.ca != "" && config.TLSConfig != "true":
		return "VERIFY_CA"
	case config.TLSConfig == "skip-verify":
		return "REQUIRED"
	default:
		return "VERIFY_IDENTITY"
	}
}

func (o tlsOptions) apply(config *mysql.Config, host string) error {
	if o == (tlsOptions{}) {
		if config.TLS != nil && !config.TLS.InsecureSkipVerify {
			config.TLS.ServerName = host
		}
		return nil
	}
	settings := &tls.Config{ServerName: host}
	if err := o.addFiles(settings); err != nil {
		return err
	}
	mode := o.modeFor(config)
	switch mode {
	case "DISABLED":
		settings = nil
	case "PREFERRED", "REQUIRED":
		settings.InsecureSkipVerify = true
	case "VERIFY_CA":
		settings.InsecureSkipVerify = true
		settings.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, settings.RootCAs) }
	case "VERIFY_IDENTITY":
	default:
		return errors.New("ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	if o.ca != "" && !strings.HasPrefix(mode, "VERIFY_") {
		return fmt.Errorf("ssl-mode=%s would not check ssl-ca; use VERIFY_CA or VERIFY_IDENTITY", mode)
	}
	config.TLS = settings
	config.TLSConfig = ""
	config.AllowFallbackToPlaintext = mode == "PREFERRED"
	return nil
}

func (o tlsOptions) addFiles(settings *tls.Config) error {
	if o.ca != "" {
		content, err := os.ReadFile(o.ca)
		if err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
		settings.RootCAs = x509.NewCertPool()
		hasCertificate := settings.RootCAs.AppendCertsFromPEM(content)
		if !hasCertificate {
			return fmt.Errorf("ssl-ca: %s holds no certificate in PEM form", o.ca)
		}
	}
	if o.cert == "" && o.key == "" {
		return nil
	}
	// The files are read for each connection, so a renewed certificate needs no restart.
	settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(o.cert, cmp.Or(o.key, o.cert))
		if err != nil {
			return nil, fmt.Errorf("ssl-cert and ssl-key must name a certificate and its key, in PEM form: %w", err)
		}
		return &pair, nil
	}
	_, err := settings.GetClientCertificate(nil)
	return err
}

// verifyChain checks who has signed a server's certificate, and not which names the certificate has.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// explainTLS gives ErrTLS with advice, or nil for an error that is not about TLS.
func explainTLS(err error) error {
	_, isMisnamed := errors.AsType[x509.HostnameError](err)
	_, isUnverified := errors.AsType[*tls.CertificateVerificationError](err)
	var advice string
	switch {
	case isMisnamed:
		advice = "use a host name that the server's certificate has, or check only its CA with ssl-mode=VERIFY_CA"
	case isUnverified:
		advice = "give ssl-ca=FILE the CA that has signed the server's certificate, and check that certificate's dates"
	case errors.Is(err, mysql.ErrNoTLS):
		advice = "turn TLS on at the server"
	case hasMySQLNumber(err, mysqlNeedsTLS):
		advice = "add tls=true or ssl-ca=FILE to the address"
	case strings.Contains(err.Error(), "tls: "): // The library has no type for the other side's alert.
		advice = "check that the server accepts ssl-cert and ssl-key, and TLS 1.2 or later"
	default:
		return nil
	}
	return fmt.Errorf("%w: %w; %s", ErrTLS, err, advice)
}
