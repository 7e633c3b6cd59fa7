package rows

import (
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/jsontree"
)

// initials is a set of names, known only by how they begin. A preset tries a hundred paths that a row
// lacks, and this rules out most of them without a search.
type initials [4]uint64

// initial hashes the start of a name, up to the dot of a path or the colon of a tag. All positions in a
// list are alike.
func initial(name []byte) (hash uint8) {
	if len(name) > 0 && '0' <= name[0] && name[0] <= '9' {
		return position
	}
	for _, c := range name[:min(len(name), 8)] {
		if c == '.' || c == ':' {
			break
		}
		hash = hash*31 + c
	}
	return hash
}

const position = 0

// A route is one alternative of a [Path], ready to be tried on many rows.
type route struct {
	path    string
	initial uint8
}

func newRoute(path string) route { return route{path, initial([]byte(path))} }

func parseRoutes(text string) (routes []route) {
	for _, path := range ParsePath(text) {
		routes = append(routes, newRoute(path))
	}
	return routes
}

// A part is one of Fields.Within. If it lies inside an earlier one, the search starts from there.
type part struct {
	route
	parent     int // among the parts, or -1
	fromParent route
}

func parseParts(within string) (parts []part) {
	for _, r := range parseRoutes(within) {
		next := part{route: r, parent: -1}
		for i, earlier := range slices.Backward(parts) {
			if rest, inside := strings.CutPrefix(r.path, earlier.path+"."); inside {
				next.parent, next.fromParent = i, newRoute(rest)
			}
		}
		parts = append(parts, next)
	}
	return parts
}

func (s *initials) add(hash uint8)      { s[hash/64] |= 1 << (hash % 64) }
func (s *initials) has(hash uint8) bool { return s[hash/64]&(1<<(hash%64)) != 0 }

// scope is a part of a row in which paths are tried.
type scope struct {
	json  *jsontree.Value
	names initials
}

func (f *finder) scope(v *jsontree.Value) scope {
	s, object := scope{json: v}, v
	switch v.Kind() {
	case jsontree.String:
		object = f.objectIn(v)
	case jsontree.Array:
		s.names.add(position)
		for _, tag := range v.Elements() {
			s.names.add(initial(tag.Content()))
			s.names.add(initial(tag.Member("key").Content()))
		}
	}
	for key := range object.Members() {
		s.names.add(initial(key))
	}
	return s
}

func (f *finder) findIn(s *scope, r route) *jsontree.Value {
	if !s.names.has(r.initial) {
		return nil
	}
	return f.find(s.json, r.path)
}

// loadScopes lists the row, the parts that Fields.Within names, and its group.
func (r *Row) loadScopes(row *jsontree.Value, shared group) {
	r.scopes, r.scopeOfPart, r.names = r.scopes[:0], r.scopeOfPart[:0], initials{}
	r.addScope(r.finder.scope(row))
	for _, p := range r.decoder.paths.within {
		found := r.findPart(p)
		if found == nil {
			found = r.finder.findIn(&shared.scope, p.route)
		}
		if found == nil {
			r.scopeOfPart = append(r.scopeOfPart, 0)
			continue
		}
		r.scopeOfPart = append(r.scopeOfPart, len(r.scopes))
		r.addScope(r.finder.scope(found))
	}
	if shared.json != nil {
		r.addScope(shared.scope)
	}
}

func (r *Row) addScope(s scope) {
	r.scopes = append(r.scopes, s)
	for i, bits := range s.names {
		r.names[i] |= bits
	}
}

func (r *Row) findPart(p part) *jsontree.Value {
	if p.parent >= 0 && r.scopeOfPart[p.parent] > 0 {
		return r.finder.findIn(&r.scopes[r.scopeOfPart[p.parent]], p.fromParent)
	}
	return r.finder.findIn(&r.scopes[0], p.route)
}

// Find returns the value at a path.
func (r *Row) Find(path Path) Value {
	for _, alternative := range path {
		if found := r.find(newRoute(alternative)); found.Exists() {
			return found
		}
	}
	return Value{}
}

func (r *Row) find(routes ...route) Value {
	for _, route := range routes {
		if !r.names.has(route.initial) {
			continue
		}
		for i := range r.scopes {
			if found := r.finder.findIn(&r.scopes[i], route); found != nil {
				return Value{found}
			}
		}
	}
	return Value{}
}

// findText is find for a meaning that is text. Stores differ in whether `log` or `host` is the text
// or an object around it, so an object counts only if no other alternative has a value.
func (r *Row) findText(routes []route) (object Value) {
	for i, route := range routes {
		if !r.names.has(route.initial) {
			continue
		}
		switch found := r.find(routes[i : i+1]...); {
		case !found.Exists():
		case !found.is(jsontree.Object):
			return found
		case !object.Exists():
			object = found
		}
	}
	return object
}
