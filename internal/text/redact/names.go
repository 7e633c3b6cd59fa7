package redact

import (
	"regexp"
	"slices"
	"strings"
)

// A kind says what a name tells of its value.
type kind uint16

const public kind = 0

const (
	// personal values are a player's.
	personal kind = 1 << iota
	credential
	// spaced values hold spaces, so they run to the end of the line.
	spaced
	// generated values are made by a program, so ordinary words after the name are an explanation.
	generated

	// Names of these kinds also have values that stay, which [finder.hides] tells apart.
	plural    // a count
	address   // a server's address
	ticket    // a ticket's number
	anyKey    // a storage key
	maybeKey  // anything that does not look random
	directory // a path
	// anyBody is that of a request or of a reply.
	anyBody
)

func (k kind) is(anyOf kind) bool { return k&anyOf != 0 }

const maxName = 64

// A name has the kind of its last words, run together. So `db.password`, `X-Api-Key` and `steamID`
// are private, and `monkey` and `token_count` are not.
var endings = func() map[string]kind {
	kinds := map[string]kind{}
	for k, names := range map[kind]string{
		credential: `password pasword passwrd passwort passwd pwd pw psw pswd pass passcode passwordhash passwordconfirm passwordconfirmation
			dbpass dbpw dbpwd rconpass adminpass rootpass userpass ftppass smtppass mysqlpass
			requirepass sshpass secret secretvalue secretstring secretid credential cred psk salt pepper otp totp dsn
			apikey accesskey accesskeyid secretkey privatekey accountkey authkey appkey clientkey serverkey masterkey
			encryptionkey signingkey subscriptionkey functionskey licensekey sessionkey routingkey pingkey playerkey
			keydata authcode codeverifier clientassertion samlresponse gslt signingseed webhookurl masterauth`,
		credential | generated:            `token signature sig jwt session sessionid sessid jsessionid phpsessid auth`,
		credential | generated | maybeKey: `rcon`,
		credential | generated | ticket:   `ticket`,
		personal: `email mail emailaddress phone phonenumber cardnumber cvv iban ssn birthdate dateofbirth deviceid hwid idfa
			user userid username userhash enduserid enduserpseudoid account accountid accountname loginname screenname
			player playerid playername playeruuid playerguid characterid charactername
			gamertag nick nickname personaname displayname fullname realname firstname lastname
			steamid xuid xboxid puid psnid onlineid npid nsaid epicid eosid playfabid discordid battletag riotid summonername`,
		personal | address: `ip ipaddress clientaddress`,
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[name], kinds[name+"s"] = k, k|plural
		}
	}
	for k, names := range map[kind]string{
		credential:                  `credentials secrets passwords`,
		credential | spaced:         `authorization cookie cookies passphrase seedphrase connectionstring`,
		personal | spaced:           `payload postdata formdata requestdata`,
		personal | spaced | anyBody: `body bodycontent`,
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[name] = k
		}
	}
	return kinds
}()

var (
	// These end no ordinary word, so they count in `dbpassword` and `accesstoken` too.
	unmistakable = setOf(`password passwd secret token apikey`)
	// These may follow a credential's name, as in SECRET_KEY_BASE and DB_PASSWORD_PROD.
	variants = setOf(`base b hex raw plain value v old new prod production staging stage dev test live sandbox primary secondary eu us`)
	// These follow a credential's name to say something about it, as in SECRET_NAME.
	properties = setOf(`name file path dir id arn ref url uri endpoint host type kind version error reason status code at expiry
		algorithm header provider manager store`)
	// These make a key one that finds something, and opens nothing.
	lookupKeys = setOf(`cache object storage s3 blob file bucket redis lock queue map hash sort partition shard row range primary
		foreign unique duplicate index idempotency dedup group incident fault message translation locale config setting metric
		flag feature item asset public pub publishable host lookup search order match job`)
)

func (f finder) kindOf(name string) kind {
	k := builtInKindOf(name)
	switch {
	case k.is(credential) && !k.is(anyKey|maybeKey|directory):
		return k
	case f.scope != credentials && len(f.names) > 0 && slices.Contains(f.names, squeeze(name)):
		return personal | k&credential
	case f.scope == credentials && k.is(personal):
		return public
	}
	return k
}

func builtInKindOf(name string) kind {
	if k := kindOfLastWords(name); k != public || !startsWithCredential(name) {
		return k
	}
	if strings.Contains(name, "PASSWORD_") {
		return credential | anyKey | plural // People choose passwords, so they need not look random.
	}
	return credential | anyKey | maybeKey | plural
}

// startsWithCredential knows a name that says last whose credential it is, as API_KEY_STEAM does.
func startsWithCredential(name string) bool {
	name = lastBytes(name[strings.LastIndexByte(name, '.')+1:], maxName)
	for i := range len(name) {
		if name[i] != '_' {
			continue
		}
		if k := kindOfEnding(name[:i]); k.is(credential) && (!k.is(generated) || lastWord(name[:i]) == "token") {
			return !properties[lastWord(name)]
		}
	}
	return false
}

func kindOfLastWords(name string) kind {
	if name == "PWD" {
		return credential | directory
	}
	name = withoutNumber(lastBytes(name, maxName))
	k := kindOfEnding(name)
	if k.is(anyBody) && replyWords[lastWord(name[:strings.LastIndex(lowerASCII(name), "b")])] {
		return public
	}
	if k != public {
		return k
	}
	last := lastWord(name)
	if last != "key" && !variants[last] || !strings.HasSuffix(lowerASCII(name), last) {
		return public
	}
	rest := name[:len(name)-len(last)]
	if last == "key" {
		return kindOfKey(rest)
	}
	if k = kindOfEnding(withoutNumber(rest)); k.is(credential) && !k.is(generated) || lastWord(rest) == "token" {
		return k
	}
	return public
}

func withoutNumber(name string) string { return strings.TrimRight(name, "0123456789._-") }

// kindOfKey judges a name that ends in "key" by what comes before.
func kindOfKey(qualifier string) kind {
	switch word := lastWord(qualifier); {
	case word == "" || lookupKeys[word]:
		return public
	case !some(qualifier, isLower) || hasAnyPrefix(qualifier, "X-", "x-"):
		return credential | directory // A variable of the environment, or a header.
	}
	return credential | anyKey | maybeKey
}

func kindOfEnding(name string) kind {
	const longest = len("passwordconfirmations")
	var buffer [longest]byte
	first := len(buffer)
	for i := len(name) - 1; i >= 0 && first > 0; i-- {
		c := name[i]
		if !isAlnum(c) {
			continue
		}
		first--
		buffer[first] = c | 0x20
		ending := buffer[first:]
		// A capital among capitals begins no word: ZIP does not end in "ip".
		capital := isUpper(c) && (!isUpper(at(name, i-1)) || len(ending) >= len("token"))
		if capital || !isLetter(at(name, i-1)) || len(ending) >= len("token") && unmistakable[string(ending)] {
			if k := endings[string(ending)]; k != public {
				return k
			}
		}
	}
	return public
}

var separators = strings.NewReplacer(".", "", "_", "", "-", "", " ", "")

// squeeze gives `guild.tag`, `guild_tag` and `guildTag` one spelling.
func squeeze(name string) string { return separators.Replace(strings.ToLower(name)) }

var (
	ticketNumber = regexp.MustCompile(`^#?(?:[A-Z][A-Z0-9]{1,9}-|[A-Z]{2,5})?\d{1,8}[.,:;)]?$`)
	storagePath  = regexp.MustCompile(`^/?(?:[a-z]{2}[a-z0-9._-]{1,30}|v?\d{1,4})/[\w./=:@-]*[.,;]?$`)
	hasExtension = regexp.MustCompile(`\.[a-z0-9]{2,7}[.,:;]?$`)
	// joinedWords matches words or numbers with a colon or a dot among them.
	joinedWords = regexp.MustCompile(`^[A-Za-z][a-z]+\d{0,2}(?:[:._/-]+(?:[A-Za-z]?[a-z]{1,14}\d{0,2}|v?\d+))*` +
		`[:.](?:[A-Za-z]?[a-z]{1,14}\d{0,2}|\d+)(?:[_-](?:[a-z]+|\d+))*[.,:;]?$`)
)

// isStorageKey knows daily/3.dump and board:eu:7. Base64 has slashes too, but no extension.
func isStorageKey(value string) bool {
	return storagePath.MatchString(value) && (!some(value, isUpper) || !looksRandom(value) || hasExtension.MatchString(value)) ||
		joinedWords.MatchString(value)
}

var switches = setOf(`true false yes no null nil none undefined <nil>`)

// isSwitch knows the values that only say whether there is one, as in "using password: YES".
func isSwitch(value string) bool {
	return len(value) <= len("undefined") && switches[lowerASCII(value)]
}

// hides reports whether a value under a name of that kind must go.
func (f finder) hides(k kind, value string) bool {
	const maxCount = 6 // digits
	switch {
	case k == public || value == ellipsis || isSwitch(value):
		return false
	case len(value) > MaxLabel:
		return true
	case k.is(plural) && len(value) <= maxCount && all(value, isDigit):
		return false
	case k.is(maybeKey) && !looksRandom(value), k.is(anyKey) && isStorageKey(value):
		return false
	case f.wary:
		return true
	case k.is(address):
		return !isServerAddress(value)
	case k.is(ticket):
		return !ticketNumber.MatchString(value)
	case k.is(directory):
		isPath := at(value, 0) == '/' && !looksRandom(value) || storagePath.MatchString(value) && hasExtension.MatchString(value)
		return !isPath
	}
	return true
}
