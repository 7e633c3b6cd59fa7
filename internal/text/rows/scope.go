package rows

import "github.com/valyala/fastjson"

// scope is a part of a row in which paths are tried. A preset tries dozens that the row lacks, and
// the first bytes of the scope's names rule out most of them without a search.
type scope struct {
	json     *fastjson.Value
	initials [4]uint64 // a bit for each byte
}

func (s *scope) add(name []byte) {
	if len(name) > 0 {
		s.initials[name[0]/64] |= 1 << (name[0] % 64)
	}
}

func (f *finder) scope(v *fastjson.Value) scope {
	s, object := scope{json: v}, v
	switch v.Type() {
	case fastjson.TypeString:
		object = f.objectIn(v)
	case fastjson.TypeArray:
		s.initials[0] = (1<<10 - 1) << '0' // the digits, for a position
		for _, tag := range v.GetArray() {
			s.add(tag.GetStringBytes())
			s.add(tag.GetStringBytes("key"))
		}
	}
	object.GetObject().Visit(func(key []byte, _ *fastjson.Value) { s.add(key) })
	return s
}

// findIn takes a path that is not empty.
func (f *finder) findIn(s *scope, path string) *fastjson.Value {
	if s.initials[path[0]/64]&(1<<(path[0]%64)) == 0 {
		return nil
	}
	return f.find(s.json, path)
}
