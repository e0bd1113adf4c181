package tasklog

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/secret"
)

const (
	signaturePurpose = "task log"
	// signatureLife also allows for the clocks of the web and a worker to differ.
	signatureLife = 10 * time.Minute
	// ReadBytes is the most that one read gives.
	ReadBytes = 1 << 20
	// placeHeader has the offset at which an answer starts, and the size of the whole log.
	placeHeader = "Medusa-Log-Place"
)

// URL is where the worker at address, an IP and a port, serves an attempt's log.
func URL(address string, attemptID int64) string {
	return fmt.Sprintf("http://%s/logs/%d", address, attemptID)
}

// Handler serves the logs that find knows, to requests that are signed for that attempt.
func Handler(key *secret.Key, find func(attemptID int64) *Writer) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /logs/{attempt}", func(w http.ResponseWriter, r *http.Request) {
		attemptID, err := strconv.ParseInt(r.PathValue("attempt"), 10, 64)
		if err != nil || !authorized(key, attemptID, r.Header.Get("Authorization")) {
			http.Error(w, "the request is not signed for this attempt; read its log through Medusa's web", http.StatusForbidden)
			return
		}
		offset, err := strconv.ParseInt(r.URL.Query().Get("offset"), 10, 64)
		if err != nil || offset < 0 {
			http.Error(w, "offset must be a number of bytes", http.StatusBadRequest)
			return
		}
		log := find(attemptID)
		if log == nil {
			http.Error(w, "this worker does not hold the attempt", http.StatusNotFound)
			return
		}
		text, start, size, err := log.read(offset)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set(placeHeader, fmt.Sprint(start, size))
		_, _ = w.Write(text) // the reader asks again for what it missed
	})
	return mux
}

func authorization(key *secret.Key, attemptID int64) string {
	expiry := strconv.FormatInt(time.Now().Add(signatureLife).Unix(), 10)
	return "Signed " + expiry + "." + key.Sign(signaturePurpose, fmt.Sprint(attemptID, " ", expiry))
}

func authorized(key *secret.Key, attemptID int64, header string) bool {
	expiry, signature, _ := strings.Cut(strings.TrimPrefix(header, "Signed "), ".")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	return err == nil && time.Now().Unix() <= seconds && key.Verify(signaturePurpose, fmt.Sprint(attemptID, " ", expiry), signature)
}
