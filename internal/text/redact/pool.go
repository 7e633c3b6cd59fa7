package redact

import (
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
)

// A Pool has the rules and secrets that several redactors have in common. The zero value has only
// the built-in rules. It is safe for concurrent use.
type Pool struct {
	mu      sync.Mutex // held to replace current
	current atomic.Pointer[custom]
}

// custom is what a configuration adds to the built-in rules. It is never changed once made.
type custom struct {
	patterns, keep []*regexp.Regexp
	names          []string // squeezed
	secrets        []string // as appendKnown makes them
	pseudonymKey   string
}

var builtIn custom

// Add adds the rules of a valid configuration.
func (p *Pool) Add(config Config) {
	var more custom
	for _, name := range config.Attributes {
		if name = squeeze(name); name != "" {
			more.names = append(more.names, name)
		}
	}
	for _, pattern := range config.Patterns {
		more.patterns = append(more.patterns, regexp.MustCompile(pattern))
	}
	for _, pattern := range config.Keep {
		more.keep = append(more.keep, regexp.MustCompile(pattern))
	}
	p.merge(&more)
}

// SetPseudonymKey gives the key from which [Redactor.Pseudonym] derives its results.
func (p *Pool) SetPseudonymKey(key string) { p.merge(&custom{pseudonymKey: key}) }

// Redactor returns one that follows the pool.
func (p *Pool) Redactor() Redactor {
	r := Redactor{pool: new(atomic.Pointer[Pool])}
	r.pool.Store(p)
	return r
}

func (p *Pool) load() *custom {
	if c := p.current.Load(); c != nil {
		return c
	}
	return &builtIn
}

func (p *Pool) merge(more *custom) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := *p.load()
	itself := func(text string) string { return text }
	c.patterns, c.keep = union(c.patterns, more.patterns, (*regexp.Regexp).String), union(c.keep, more.keep, (*regexp.Regexp).String)
	c.names, c.secrets = union(c.names, more.names, itself), union(c.secrets, more.secrets, itself)
	if c.pseudonymKey == "" {
		c.pseudonymKey = more.pseudonymKey
	}
	p.current.Store(&c)
}

func union[T any](list, more []T, identity func(T) string) []T {
	list = slices.Clip(list)
	for _, item := range more {
		if !slices.ContainsFunc(list, func(other T) bool { return identity(other) == identity(item) }) {
			list = append(list, item)
		}
	}
	return list
}

// AddSecrets has a redactor from [New], and all that share its pool, remove these values. One that is
// an ordinary word, as the password "postgres" is, would take that word from every alert, and is left out.
func (r Redactor) AddSecrets(values ...string) {
	r.pool.Load().merge(&custom{secrets: appendKnown(nil, slices.DeleteFunc(slices.Clone(values), isPlainWord))})
}

// Join adds the rules of a redactor from [New] to a pool. From then on it follows the pool, as does
// every redactor that was or will be made from it.
func (r Redactor) Join(p *Pool) {
	own := *r.custom()
	own.pseudonymKey = "" // Each pool keeps its own.
	p.merge(&own)
	r.pool.Store(p)
}

// SharesPool reports whether two redactors from [New] follow the same pool, and so give the same results.
func (r Redactor) SharesPool(other Redactor) bool { return r.pool.Load() == other.pool.Load() }

func (r Redactor) custom() *custom {
	if r.pool == nil {
		return &builtIn
	}
	return r.pool.Load().load()
}
