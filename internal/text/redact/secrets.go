package redact

import (
	"net/url"
	"reflect"
	"strings"

	"go.opentelemetry.io/collector/config/configopaque"
)

// minSecret is the shortest setting that is taken for a secret. Shorter ones are switches and numbers.
const minSecret = 6

// SecretsIn returns the credentials that the rules find in a text, such as the password of a DSN, so
// that they can be known where they stand alone.
func SecretsIn(text string) (secrets []string) {
	add := func(secret string) {
		if len(secret) >= minSecret {
			secrets = append(secrets, secret)
		}
	}
	for _, s := range merged(Redactor{}.finder(credentials).find(text)) {
		found := s.of(text)
		add(found)
		if _, password, ok := strings.Cut(found, ":"); ok {
			found = password
			add(found)
		}
		if plain, err := url.PathUnescape(found); err == nil && plain != found {
			add(plain)
		}
		for _, part := range RandomParts(found) {
			add(part)
		}
	}
	return secrets
}

// RandomParts returns the words of a text that look generated, such as the key in an address.
func RandomParts(text string) (parts []string) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n/?&=,;:@\"'{}[]<>", r) }) {
		// Without a digit, a short one is as likely a name such as ArenaServer.
		if looksRandom(part) && (len(part) >= minTokenBody || some(part, isDigit)) {
			parts = append(parts, part)
		}
	}
	return parts
}

// SecretsOfSetting returns the secrets in a named value, such as a variable of the environment or a header.
func SecretsOfSetting(name, value string) []string {
	secrets, value := SecretsIn(value), strings.TrimSpace(value)
	f := Redactor{}.finder(credentials)
	k := f.kindOf(name)
	isPath := at(value, 0) == '/' && isStorageKey(value)
	if len(value) < minSecret || !f.hides(k, value) || isPath || k.is(generated) && isPlainWord(value) {
		return secrets
	}
	return append(append(secrets, value), RandomParts(value)...)
}

// SecretsOf returns the secrets in a component's configuration: what it holds as [configopaque.String].
func SecretsOf(config any) []string { return appendSecrets(nil, reflect.ValueOf(config)) }

func appendSecrets(secrets []string, v reflect.Value) []string {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[configopaque.String]() {
			return append(secrets, secretsOfOpaque(strings.TrimSpace(v.String()))...)
		}
	case reflect.Pointer, reflect.Interface:
		return appendSecrets(secrets, v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			secrets = appendSecrets(secrets, v.Index(i))
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			secrets = appendSecrets(secrets, entry.Value())
		}
	case reflect.Struct:
		// Every header is opaque, also one that names a tenant or a media type.
		if v.Type() == reflect.TypeFor[configopaque.Pair]() {
			value := v.FieldByName("Value").String()
			return append(append(secrets, SecretsOfSetting(v.FieldByName("Name").String(), value)...), RandomParts(value)...)
		}
		for _, field := range v.Fields() {
			secrets = appendSecrets(secrets, field)
		}
	default:
	}
	return secrets
}

// secretsOfOpaque leaves an address its host, and a query or a body its ordinary words.
func secretsOfOpaque(value string) []string {
	secrets := SecretsIn(value)
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		return append(secrets, RandomParts(u.Path+"?"+u.RawQuery)...)
	}
	if len(value) < minSecret {
		return nil
	}
	return append(append(secrets, value), RandomParts(value)...)
}
