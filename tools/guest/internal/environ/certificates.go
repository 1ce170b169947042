package environ

import (
	"crypto/sha1" //nolint:gosec // the format prescribes it
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strconv"
)

// javaStoreSuffix follows a bundle's path in that of its twin for Java, which reads no PEM file.
const javaStoreSuffix = ".jks"

// WriteBundle writes the image's certificates and the given ones to a file in TempDir, since most tools take just one.
// Beside it goes the same for Java.
func WriteBundle(authorities []byte) (string, error) {
	var own []byte
	for _, path := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		own, _ = os.ReadFile(path)
		if len(own) > 0 {
			break
		}
	}
	file, err := os.CreateTemp(TempDir, ".sandbox-ca-*.pem")
	if err != nil {
		return "", fmt.Errorf("write the certificate bundle: %w", err)
	}
	defer file.Close()
	bundle := slices.Concat(own, []byte("\n"), authorities)
	if _, err := file.Write(bundle); err != nil {
		return "", fmt.Errorf("write the certificate bundle: %w", err)
	}
	if err := os.WriteFile(file.Name()+javaStoreSuffix, javaStore(bundle), 0o600); err != nil {
		return "", fmt.Errorf("write Java's certificates: %w", err)
	}
	return file.Name(), nil
}

// javaStore returns the certificates of a bundle as a Java KeyStore, with the password that Java's own store has.
// Every version of Java reads this format, and reads its certificates without the password.
func javaStore(bundle []byte) []byte {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	appendText := func(to []byte, text string) []byte {
		return append(binary.BigEndian.AppendUint16(to, uint16(len(text))), text...)
	}
	var entries []byte
	count := 0
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		count++
		entries = binary.BigEndian.AppendUint32(entries, trustedCertificate)
		entries = appendText(entries, "authority-"+strconv.Itoa(count))
		entries = binary.BigEndian.AppendUint64(entries, 0) // when it was added
		entries = appendText(entries, "X.509")
		entries = binary.BigEndian.AppendUint32(entries, uint32(len(block.Bytes)))
		entries = append(entries, block.Bytes...)
	}
	store := binary.BigEndian.AppendUint32(nil, magic)
	store = binary.BigEndian.AppendUint32(store, version)
	store = binary.BigEndian.AppendUint32(store, uint32(count))
	store = append(store, entries...)

	// The checksum covers the password in UTF-16, a fixed phrase, and the store.
	sum := sha1.New() //nolint:gosec // as above
	for _, letter := range []byte("changeit") {
		sum.Write([]byte{0, letter})
	}
	sum.Write([]byte("Mighty Aphrodite"))
	sum.Write(store)
	return sum.Sum(store)
}
