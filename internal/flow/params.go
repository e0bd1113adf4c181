package flow

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/medusa-scheduler/medusa/internal/mask"
)

// checkParams refuses a conf that the DAG's Params would, so that no run is made only to fail.
func (d *DAG) checkParams(conf string) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal([]byte(conf), &given); err != nil {
		return err
	}
	for _, param := range d.Params {
		value, overridden := given[param.Name]
		if !overridden && param.Default == nil {
			return Invalidf("the param %q has no default; give it in conf", param.Name)
		}
		if !overridden {
			value = param.Default
		}
		if fault := param.fault(value); fault != "" {
			return Invalidf("invalid input for param %s: %s", param.Name, fault)
		}
	}
	return nil
}

// IsPassword reports whether a Param asks for a secret.
func (p *Param) IsPassword() bool {
	var schema struct{ Format string }
	return json.Unmarshal(p.Schema, &schema) == nil && schema.Format == "password"
}

// Passwords gives the secrets in a value of the Param, if it asks for a secret.
func (p *Param) Passwords(value json.RawMessage) []string {
	if !p.IsPassword() {
		return nil
	}
	return mask.In(mask.Always, string(value))
}

// PasswordsIn gives the secrets that a conf has for the Params that ask for one.
func (d *DAG) PasswordsIn(conf json.RawMessage) (passwords []string) {
	var given map[string]json.RawMessage
	if len(d.Params) == 0 || json.Unmarshal(conf, &given) != nil {
		return nil
	}
	for _, param := range d.Params {
		passwords = append(passwords, param.Passwords(given[param.Name])...)
	}
	return passwords
}

// fault says why a value does not fit the param's schema. It accepts what only Python can judge, such as a pattern in
// Python's syntax, because the task checks the value again.
func (p *Param) fault(value json.RawMessage) string {
	document, badSchema := jsonschema.UnmarshalJSON(bytes.NewReader(p.Schema))
	instance, badValue := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // A $ref must not read our files.
	const address = "param:///schema"
	if cmp.Or(badSchema, badValue) != nil || compiler.AddResource(address, document) != nil {
		return ""
	}
	schema, err := compiler.Compile(address)
	if err != nil {
		return ""
	}
	failure, failed := errors.AsType[*jsonschema.ValidationError](schema.Validate(instance))
	if !failed {
		return ""
	}
	for len(failure.Causes) > 0 {
		failure = failure.Causes[0]
	}
	return failure.ErrorKind.LocalizedString(message.NewPrinter(language.English))
}
