package fingerprint

import "strings"

// A role is a set of things that a word says about itself or about what follows it.
type role uint32

const (
	unit        role = 1 << iota // part of the value before it
	calendar                     // part of a date
	person                       // a name follows
	thing                        // a name follows, if it looks like one
	place                        // a name follows, if a preposition comes before: "for table orders"
	explains                     // its value says what went wrong
	status                       // an HTTP status may follow
	state                        // an SQLSTATE follows
	member                       // a quoted name from the program's source follows
	variable                     // the same, after an opening parenthesis
	method                       // begins an HTTP request line
	prose                        // never a name
	term                         // never a value, though it looks like one
	local                        // always a value
	boolean                      // stays after =, since it has two values and may be the verdict
	ending                       // of a host name or a file name
	codePrefix                   // of a vendor's error codes
	filler                       // stands between "responded" and the status
	preposition                  // may stand before a place or a user's name
)

// vocabulary is part of the algorithm: an edit needs a new Version.
var vocabulary = map[role]string{
	unit: `ns us µs ms s sec secs second seconds millis millisecond milliseconds msec msecs microseconds nanoseconds
		m min mins minute minutes h hr hrs hour hours d day days week weeks
		b byte bytes k kb kib mb mib gb gib tb tib kbps mbps percent
		am pm z utc gmt cet cest bst est edt cst cdt mst mdt pst pdt jst kst ist`,
	calendar: `jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july august
		september october november december mon tue tues wed thu thur thurs fri sat sun
		monday tuesday wednesday thursday friday saturday sunday`,
	person: `user username player playername account nick nickname gamertag character guild clan tenant customer
		host hostname named`,
	thing: `node server room lobby match map zone world realm region shard instance container pod session client peer
		queue topic channel bucket index database table file directory key item id uuid guid name group namespace cluster worker`,
	place: `table index database bucket topic queue room lobby map zone world realm region`,
	explains: `failed failure fatal panic msg message err error errors errno exception cause reason detail details description code status state
		result outcome event op operation action method type kind level severity signal error_code errorcode errcode
		error_message errormessage errmsg error_type errortype error.type error.message exception.type exception.message
		desc log job task`,
	status:   `status http https statuscode status_code http_status httpstatus http.status_code code error returned responded response got`,
	state:    `sqlstate sql_state state_code`,
	member:   `attribute property`,
	variable: `reading setting local global field method upvalue`,
	method:   `get head post put patch delete options connect`,
	term: `utf8 utf-8 utf16 utf-16 base64 ipv4 ipv6 md5 sha1 sha256 sha512 x509 s3 ec2 k8s oauth2 http2 socks4 socks5
		int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64`,
	local:   `localhost`,
	boolean: `true false`,
	ending: `com net org edu gov mil int biz info dev app cloud xyz online site games example invalid test local
		localdomain internal lan corp home svc arpa consul
		txt log json yaml yml toml xml ini cfg conf properties csv dat bin tmp bak lock pid sock sql zip tar jar war
		dll exe png jpg jpeg gif svg html css pdf pak sav uasset umap unity prefab pem crt java cpp lua php`,
	codePrefix:  `ora pls tns rman my sql db ah cs ts msb hhh ij wfly amq err`,
	filler:      `with`,
	preposition: `for in on from`,
	prose: `a an the and or but if as at by for from in into of off on onto out over to up down with without via per
		after before since until while when because than that this it its no not non none null nil undefined unknown
		is isn't are was wasn't be been has hasn't have had does doesn't did didn't do can cannot can't could couldn't
		may must should will won't would already still never now only too also just again all any some
		left lost sent quit died won took went got gave made ran hit set read wrote found built kept paid sold bought used
		exists needs lacks requires exceeds wants tries fails times owns
		invalid bad wrong empty full busy idle dead alive offline online ready active inactive new old slow stale corrupt
		duplicate absent down gone mismatch conflict overflow failure timeout deadline context unexpected internal
		login logout logon logoff auth access join leave kick ban save load sync update create delete remove insert
		lookup search query fetch write open close start stop spawn respawn move reset refresh check verify connect
		disconnect reconnect register transfer purchase trade upgrade import export merge lock unlock dial request
		data profile record entry row list count limit quota cache store storage service manager handler controller
		agent input output config settings stats score rank role roles rights password token ticket credentials email
		address port wallet credit balance mailbox mail chat friend friends party team slot slots bank reward rewards
		progress health object entity model thread process pool space mode interface network socket packet stream
		command script policy history avatar level size number value format header cancel error backup restore scan cleanup build rebuild tick loop`,
}

const (
	slots   = 1 << 12
	maxWord = 20
)

type entry struct {
	word string
	role role
}

// lexicon is an open-addressed table: unlike a map, it finds a word in any case without a copy.
var lexicon = func() *[slots]entry {
	table := new([slots]entry)
	for r, words := range vocabulary {
		for word := range strings.FieldsSeq(words) {
			i := slot(word)
			for table[i].word != "" && table[i].word != word {
				i = (i + 1) % slots
			}
			table[i] = entry{word, table[i].role | r}
		}
	}
	return table
}()

func slot(word string) uint32 {
	n := len(word)
	key := uint32(word[0]) | uint32(word[n/3])<<8 | uint32(word[n*2/3])<<16 | uint32(word[n-1])<<24
	return ((key | 0x20202020) + uint32(n)*31) * 2654435761 >> 20
}

func roleOf(word string) role {
	if word == "" || len(word) > maxWord {
		return 0
	}
	for i := slot(word); lexicon[i].word != ""; i = (i + 1) % slots {
		if e := &lexicon[i]; len(e.word) == len(word) && (e.word == word || strings.EqualFold(e.word, word)) {
			return e.role
		}
	}
	return 0
}
