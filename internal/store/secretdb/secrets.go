// Package secretdb knows the site's secrets, and encrypts the JSON values that hold one.
//
// An XCom, a conf or an asset event's extra that holds a secret is stored as a JSON object of one field, whose value is
// the ciphertext. That object can be copied from row to row like any other value. It carries the list of its secrets, so
// whoever is given the value can hide them, even after the Variable that they came from has changed.
package secretdb

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Store is this package's part of one database.
type Store struct {
	db *sqldb.DB
}

// New makes a Store.
func New(db *sqldb.DB) *Store {
	return &Store{db: db}
}

// revisionSetting names the setting that changes whenever the site gains a secret.
const revisionSetting = "secrets_revision"

// Site gives the Masker of the distinct secrets in Variables, Connections and the environment. It must not be added to.
func (s *Store) Site(ctx context.Context) (*mask.Masker, error) { return Site(s.db.Read(ctx)) }

// Site is Store.Site within a transaction.
func Site(tx *gorm.DB) (*mask.Masker, error) {
	db := sqldb.Of(tx)
	stored, err := sqldb.SelectOne[string](tx, nil, "SELECT value FROM settings WHERE name = ?", revisionSetting)
	if err != nil {
		return nil, err
	}
	revision := sqldb.ValueOf(stored)
	if cached := db.SiteSecrets.Load(); cached != nil && cached.Revision == revision {
		return cached.Masker, nil
	}
	type row struct {
		Name  string
		Value []byte
	}
	// A Connection's id says nothing about which of its parts are secret.
	rows, err := sqldb.SelectAll[row](tx, "SELECT name, value FROM variables UNION ALL SELECT '', value FROM connections")
	if err != nil {
		return nil, err
	}
	masker := mask.Environment().With()
	for _, each := range rows {
		stored, _ := db.Key.Open(each.Value) // Nobody can be given a value that cannot be decrypted.
		text, _ := UnpackVariable(stored)
		masker.Add(mask.Distinct(each.Name, text)...)
	}
	db.SiteSecrets.Store(&sqldb.SiteSecrets{Revision: revision, Masker: masker})
	return masker, nil
}

// NoteSetting tells every process of the secrets in a Variable or a Connection that the transaction stores.
func NoteSetting(tx *gorm.DB, name, value string) error {
	if len(mask.Distinct(name, value)) == 0 {
		return nil
	}
	return tx.Exec("REPLACE INTO settings (name, value) VALUES (?, ?)", revisionSetting, rand.Text()).Error
}

// Value is a JSON value with the secrets in it.
type Value struct {
	// JSON is not a json.RawMessage, so that it is stored byte for byte.
	JSON []byte `json:"json"`
	// Known were secrets before they came into the value. Named are secrets because of where they stand in it.
	Known []string `json:"known,omitempty"`
	Named []string `json:"named,omitempty"`
}

// Secrets gives all the secrets in the value.
func (v Value) Secrets() []string { return slices.Concat(v.Known, v.Named) }

type envelope struct {
	Sealed []byte `json:"$medusa_sealed"`
}

var envelopeStart = []byte(`{"$medusa_sealed":`)

// Guard gives a named JSON value as it must be stored. secrets are those that its author was given.
func (s *Store) Guard(ctx context.Context, name string, value json.RawMessage, secrets []string) (json.RawMessage, error) {
	if err := s.db.CheckCaller(ctx); err != nil {
		return nil, err
	}
	return Guard(s.db.Read(ctx), name, value, secrets)
}

// Guard is Store.Guard within a transaction.
func Guard(tx *gorm.DB, name string, value json.RawMessage, secrets []string) (json.RawMessage, error) {
	db := sqldb.Of(tx)
	_, isGuarded := open(db, value)
	if len(value) <= len("{}") || isGuarded {
		return value, nil
	}
	site, err := Site(tx)
	if err != nil {
		return nil, err
	}
	guarded := Value{JSON: value, Known: site.With(secrets...).Found(value), Named: mask.In(name, string(value))}
	if len(guarded.Secrets()) == 0 {
		return value, nil
	}
	sealed, err := db.Seal(guarded)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{Sealed: sealed})
}

// GuardText is Guard for a value with no name that is kept in a string, as a conf is.
func GuardText(tx *gorm.DB, value string) (string, error) {
	guarded, err := Guard(tx, "", json.RawMessage(value), nil)
	return string(guarded), err
}

// GuardConf is GuardText for a conf whose DAGs may have Params that ask for passwords. It gives those passwords too.
func GuardConf(tx *gorm.DB, conf string, dags ...*flow.DAG) (guarded string, passwords []string, err error) {
	value := Reveal(sqldb.Of(tx), json.RawMessage(conf))
	for _, dag := range dags {
		passwords = append(passwords, dag.PasswordsIn(value.JSON)...)
	}
	if len(passwords) == 0 {
		guarded, err = GuardText(tx, conf)
		return guarded, nil, err
	}
	sealed, err := Guard(tx, "", value.JSON, slices.Concat(value.Known, passwords))
	return string(sealed), passwords, err
}

// Reveal undoes Guard.
func (s *Store) Reveal(stored json.RawMessage) Value { return Reveal(s.db, stored) }

// Reveal is Store.Reveal for the other parts of the store.
func Reveal(db *sqldb.DB, stored json.RawMessage) Value {
	if value, isGuarded := open(db, stored); isGuarded {
		return value
	}
	return Value{JSON: stored}
}

// open takes whatever it cannot decrypt for a user's value that only looks like an envelope.
func open(db *sqldb.DB, stored json.RawMessage) (value Value, isGuarded bool) {
	var wrapped envelope
	if !bytes.HasPrefix(stored, envelopeStart) || json.Unmarshal(stored, &wrapped) != nil {
		return value, false
	}
	err := db.Unseal(wrapped.Sealed, &value)
	return value, err == nil
}
