package redact

import (
	"slices"
	"strings"
)

// A kind says what a name tells of its value.
type kind uint8

const (
	public kind = iota
	private
	// plural names, such as players, are private unless their value is a count.
	plural
	// spaced values hold spaces, so they run to the end of the line.
	spaced
)

const maxName = 64

// A name has the kind of its last words, run together. So `db.password`, `X-Api-Key` and `steamID`
// are private, and `monkey` and `token_count` are not.
var endings = func() map[string]kind {
	kinds := map[string]kind{}
	for ending := range strings.FieldsSeq(`
		password passwd pwd pass passcode passwordhash passwordconfirm passwordconfirmation
		secret secretvalue token apikey accesskey accesskeyid secretkey privatekey accountkey authkey
		appkey clientkey serverkey masterkey encryptionkey signingkey subscriptionkey functionskey
		licensekey sessionkey routingkey pingkey playerkey credential signature sig ticket jwt otp dsn
		session sessionid sessid jsessionid phpsessid auth authcode
		email mail emailaddress phone phonenumber cardnumber cvv iban ssn birthdate dateofbirth
		ip ipaddress clientaddress deviceid hwid idfa
		user userid username userhash enduserid enduserpseudoid account accountid accountname
		player playerid playername playeruuid playerguid characterid charactername
		gamertag nick nickname personaname displayname fullname realname firstname lastname
		steamid xuid puid psnid epicid playfabid discordid`) {
		kinds[ending], kinds[ending+"s"] = private, plural
	}
	for ending := range strings.FieldsSeq(`
		authorization cookie cookies passphrase connectionstring
		body bodycontent payload postdata formdata requestdata`) {
		kinds[ending] = spaced
	}
	kinds["credentials"], kinds["secrets"], kinds["passwords"] = private, private, private
	return kinds
}()

// These end no ordinary word, so they count in `dbpassword` and `accesstoken` too.
var unmistakable = []string{"password", "passwd", "secret", "token", "apikey"}

func (r Redactor) kindOf(name string) kind {
	if len(r.names) > 0 && slices.Contains(r.names, squeeze(name)) {
		return private
	}
	name = strings.TrimRight(name[max(0, len(name)-maxName):], "0123456789._-")
	var buffer [maxName]byte
	first := len(buffer)
	for i := len(name) - 1; i >= 0; i-- {
		c := name[i]
		if !isAlnum(c) {
			continue
		}
		first--
		buffer[first] = c | 0x20
		ending := buffer[first:]
		// A capital among capitals begins no word: ZIP does not end in "ip".
		capital := isUpper(c) && (!isUpper(at(name, i-1)) || len(ending) >= len("token"))
		if k := endings[string(ending)]; k != public && (capital || !isLetter(at(name, i-1)) || slices.Contains(unmistakable, string(ending))) {
			return k
		}
	}
	return public
}

var separators = strings.NewReplacer(".", "", "_", "", "-", "", " ", "")

// squeeze gives `guild.tag`, `guild_tag` and `guildTag` one spelling.
func squeeze(name string) string { return separators.Replace(strings.ToLower(name)) }

// hides reports whether a value under a name of this kind must go.
func (k kind) hides(value string) bool {
	const maxCount = 6 // digits
	return k != public && (k != plural || len(value) > maxCount || run(value, isDigit) < len(value))
}

// prose has the words with which an explanation goes on after a private name, as in
// "load user: connection refused" and "Bearer is missing".
var prose = strings.Fields(`
	a access already an auth authentication authorization bad broken can cannot connection context
	could credentials deadline denied dial does duplicate empty eof error expected expired failed
	forbidden header http i/o in internal invalid is malformed missing must no none not null
	permission pq read record refused request required rpc scheme sql the timed timeout
	too unable unauthorized unavailable undefined unexpected unknown was write`)

func startsWithProse(text string) bool {
	word := text[:run(text[:min(len(text), maxName)], func(c byte) bool { return c > ' ' })]
	return slices.Contains(prose, lowerASCII(strings.TrimRight(word, ".,:;")))
}
