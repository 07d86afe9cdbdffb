package secret

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file finds the secrets in settings: variables, flags, and the commands that hold both.

var (
	secretName = regexp.MustCompile(`(?i)key|token|secret|passw|passphrase|credential|` +
		`(^|[_.-])(pass|auth|pin)$|[_.-]pwd$`)
	// innocentWord holds "key" or "token", and means something else.
	innocentWord = regexp.MustCompile(`(?i)key(board|cloak|map|ring|word)|tokeniz`)

	number = regexp.MustCompile(`^[\d.,_+-]*$`)
	// A number is a secret only under a name such as DB_PASSWORD, and not under MAX_TOKEN or TOKEN_TTL.
	credentialName = regexp.MustCompile(`(?i)(key|token|secret|password|passwd|pass|pwd|pin)$`)
	amountName     = regexp.MustCompile(`(?i)max|(^|[_-])min|num|limit`)
)

// Named reports whether the name of a variable, a flag or a field says that it holds a secret.
func Named(name string) bool { return secretName.MatchString(innocentWord.ReplaceAllString(name, "")) }

// InField lists the secrets in a value whose name says that it is one.
func InField(name, value string) []string {
	isAmount := number.MatchString(value) && (!credentialName.MatchString(name) || amountName.MatchString(name))
	if value == "" || !Named(name) || isAmount || isFile(value) {
		return nil
	}
	return InValue(value)
}

// InVariable lists the secrets in a variable: by its name, and by what its value holds.
func InVariable(name, value string) []string { return append(InField(name, value), InText(value)...) }

// isFile reports whether a value is the path of a file. In KEY_FILE=/etc/key.pem, the secret is inside.
func isFile(value string) bool {
	if !strings.ContainsAny(value, `/\`) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// InEnvironment lists the secrets in settings of the form NAME=value.
func InEnvironment(settings []string) (secrets []string) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		secrets = append(secrets, InVariable(name, value)...)
	}
	return secrets
}

var (
	// assignment matches the start of NAME=value, --name value and "name": value.
	assignment = regexp.MustCompile(`([\w.-]+)=|(--[\w-]+) +|([\w-]+)["']?: *`)
	// assigned matches the value that follows, with or without quotes.
	assigned = regexp.MustCompile(`^(?:'([^']*)'|"([^"]*)"|([^\s'";&-][^\s'";&]*))`)
	login    = regexp.MustCompile(`\w://([^\s/@:'"]*):([^\s/'"]*)@`)
	bearer   = regexp.MustCompile(`(?i)\b(?:bearer|basic) +([\w.~+/=-]+)`)
)

// InText lists the secrets in a command or a connection string: the values of settings whose names
// say so, the passwords in URLs, and bearer tokens.
func InText(text string) (secrets []string) {
	for _, at := range assignment.FindAllStringIndex(text, -1) {
		name := strings.Trim(text[at[0]:at[1]], `=: "'`)
		if strings.EqualFold(name, "pwd") && at[0] > 0 { // in a connection string, it is no folder
			name = "password"
		}
		found := assigned.FindStringSubmatch(text[at[1]:])
		if found == nil || !Named(name) {
			continue
		}
		if value := found[1] + found[2] + found[3]; !strings.HasPrefix(value, "$") { // "$KEY" only names a secret
			secrets = append(secrets, InField(name, value)...)
		}
	}
	for _, found := range login.FindAllStringSubmatch(text, -1) {
		if password := found[2]; !strings.HasPrefix(password, "$") {
			secrets = append(secrets, password)
		}
	}
	for _, found := range bearer.FindAllStringSubmatch(text, -1) {
		secrets = append(secrets, found[1])
	}
	return secrets
}

var (
	longWord = regexp.MustCompile(`[[:alnum:]]{8,}`)
	// oneKind matches a word that people write: a number, or letters in one case but for the first.
	oneKind = regexp.MustCompile(`^(\d+|[A-Z]?[a-z]+|[A-Z]+)$`)
)

// InPassed lists the secrets in a variable that the user passes to an agent. That is how keys are passed,
// so a value that looks generated is a secret under any name. MODE=strict and WORKERS=4 are none.
func InPassed(name, value string) []string {
	secrets := InVariable(name, value)
	rest := value
	if link, err := url.Parse(value); err == nil && link.Host != "" {
		secrets = append(secrets, InURL(link)...)
		rest = link.Path
	} else if strings.HasPrefix(value, "/") && isFile(filepath.Dir(value)) {
		return secrets
	}

	generated := func(word string) bool { return !oneKind.MatchString(word) }
	if slices.ContainsFunc(longWord.FindAllString(rest, -1), generated) {
		secrets = append(secrets, InValue(value)...)
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" || secret == ":" })
}
