package redact

import "strings"

// A tool says which of a program's arguments are credentials, beyond flags with a private name.
type tool struct {
	// short has the flags whose value follows, with or without a space. That of attached has none.
	short, attached string
	// logins has the flags whose value is a user and a password, joined by one of :%/.
	logins string
	// oracle tools take user/password@database as an argument by itself.
	oracle bool
}

var tools = func() map[string]tool {
	byName := map[string]tool{}
	for names, t := range map[string]tool{
		`mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlpump mysqlbinlog mysqlslap mysqlsh
		 mariadb mariadb-dump mariadb-admin mariadb-check mariabackup xtrabackup 7z 7za 7zr rar unrar`: {attached: "p"},
		`mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat cqlsh mydumper myloader sshpass
		 mcrcon rcon rcon-cli login rabbitmqadmin`: {short: "p"},
		`redis-cli valkey-cli keydb-cli redis-benchmark`:                {short: "a"},
		`sqlcmd bcp osql isql zip unzip mosquitto_pub mosquitto_sub p4`: {short: "P"}, //nolint:misspell // The broker spells it so.
		`ipmitool`: {short: "Pk"},
		`ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami`: {short: "w"},
		`snmpget snmpwalk`:                {short: "cAX"},
		`openssl`:                         {short: "kK"},
		`influx`:                          {short: "pt"},
		`curl`:                            {short: "b", logins: "uUE"},
		`http https xh`:                   {logins: "a"},
		`smbclient rpcclient`:             {logins: "U"},
		`lftp`:                            {logins: "u"},
		`sqlplus expdp impdp rman sqlldr`: {oracle: true},
		`ssh scp sftp rsync mkdir cp tar docker kubectl psql pg_dump git sudo`: {}, // These end the tool before them.
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = t
		}
	}
	return byName
}()

var (
	// These make a flag a switch, as in --no-password.
	switchPrefixes = []string{"no-", "skip-", "ask-", "prompt-", "use-", "with-", "without-", "show-", "enable-", "disable-"}
	// These flags take a credential, though their names do not say so.
	credentialFlags = setOf(`key passin passout storepass keypass srcstorepass deststorepass oauth2-bearer sv_setsteamaccount serial`)
)

func isWordByte(c byte) bool { return isAlnum(c) || isAnyOf(c, "_.-+") }

// arguments finds credentials in a command line. Shells and runtimes print one as words or as a list,
// so it reads words, and passes over the quotes and commas between them.
func (f finder) arguments(text string) []span {
	c := command{finder: f, text: text}
	for i := 0; i < len(text); {
		n := run(text[i:], isWordByte)
		if n > 0 {
			i = max(i+n, c.readWord(i, i+n))
			continue
		}
		if endsCommand(text, i) {
			c.tool = tool{}
		}
		i++
	}
	return c.found
}

// A command is one pass of [finder.arguments].
type command struct {
	finder
	text  string
	tool  tool
	found []span
}

// endsCommand knows a shell's operators, and a line end that neither a backslash nor a list continues.
func endsCommand(text string, i int) bool {
	switch text[i] {
	case '|', ';', '&':
		return at(text, i+1) == ' '
	case '\n':
		before := strings.TrimSuffix(text[:i], "\r")
		below := strings.TrimLeft(firstBytes(text[i+1:], maxName), " \t")
		return !isAnyOf(at(before, len(before)-1), `\,[(:`) && !hasAnyPrefix(below, "- ", "args:", "[")
	}
	return false
}

// readWord notes the credentials that a word announces, and returns where they end.
func (c *command) readWord(start, end int) int {
	word, before := c.text[start:end], at(c.text, start-1)
	switch {
	case isAnyOf(word[0], "-+") && (!isVisible(before) || isQuote(before) || isAnyOf(before, "[(,=")):
		return c.readFlag(start, end)
	case word == "AUTH" || word == "AUTH2" || word == "auth" && (isQuote(before) || before == '\n' || c.tool == tools["redis-cli"]):
		return c.readAuth(start, end)
	case (word == "requirepass" || word == "masterauth") && before != '-':
		if value := argumentAfter(c.text, end); !startsWithProse(value.of(c.text)) {
			return c.note(value)
		}
	}
	// A word that goes on, as mysql:8 and http:// do, is not a program's name. Nor is a flag's value.
	t, isTool := tools[strings.TrimSuffix(word, ".exe")]
	if !isTool || isAnyOf(at(c.text, end), ":/") || c.tool != (tool{}) && followsFlag(c.text[:start]) {
		return 0
	}
	c.tool = t
	if login := argumentAfter(c.text, end); t.oracle && strings.IndexByte(login.of(c.text), '/') > 0 {
		return c.note(login)
	}
	return 0
}

func followsFlag(before string) bool {
	before = strings.TrimRight(lastBytes(before, maxName), "\"', \t\r\n=")
	flag := before[strings.LastIndexAny(before, "\"' \t\n")+1:]
	return strings.HasPrefix(flag, "--") || len(flag) == len("-h") && flag[0] == '-' && flag != "-e"
}

func (c *command) readFlag(start, end int) int {
	flag := c.text[start:end]
	name := strings.TrimLeft(flag, "-+")
	if name == "" {
		return 0
	}
	if flag == "+login" || flag == "-login" {
		return c.readSteamLogin(end)
	}
	if k := c.kindOfFlag(flag, name); k != public {
		value := argumentAfter(c.text, end)
		if isFlag(value.of(c.text)) || !c.hides(k, value.of(c.text)) || at(c.text, end) == '=' {
			return 0
		}
		return c.note(value)
	}
	if len(flag)-len(name) != 1 || flag[0] != '-' {
		return 0
	}
	if all(name, isLetter) && isAnyOf(name[len(name)-1], c.tool.logins) && !isVisible(at(c.text, end)) {
		name = name[len(name)-1:] // It ends a cluster, as in -fsSu.
	}
	isAttached := len(name) > 1 || isAttachedValue(c.text, start, end)
	isLogin := isAnyOf(name[0], c.tool.logins) || flag == "-u"
	if !isLogin && !isAnyOf(name[0], c.tool.short) && (!isAttached || !isAnyOf(name[0], c.tool.attached)) {
		return 0
	}
	value := argumentAfter(c.text, end)
	if isAttached {
		value = attachedValue(c.text, start)
	}
	if isLogin && !isLoginPair(value.of(c.text), c.tool) {
		return value.end
	}
	return c.note(value)
}

func (c *command) kindOfFlag(flag, name string) kind {
	if hasAnyPrefix(name, switchPrefixes...) {
		return public
	}
	if credentialFlags[lowerASCII(name)] {
		return credential | anyKey
	}
	// In -pSecretPassword, all but a letter is the value.
	if flag[1] != '-' && isAnyOf(name[0], c.tool.attached+c.tool.short) && endings[squeeze(name)] == public {
		return public
	}
	if k := c.kindOf(name); k.is(credential) || k != public && flag[1] == '-' {
		return k &^ maybeKey
	}
	return public
}

func isFlag(argument string) bool {
	return strings.HasPrefix(argument, "--") || len(argument) == len("-h") && argument[0] == '-'
}

// isLoginPair leaves a user alone, and the numbers of `docker run -u 1000:1000`.
func isLoginPair(value string, t tool) bool {
	joints := ":"
	if t.logins != "" {
		joints = ":%,"
	}
	return strings.ContainsAny(value, joints) && !strings.Contains(value, "://") && strings.Trim(value, "0123456789:") != ""
}

// readSteamLogin reads SteamCMD's `+login user password [guard code]`.
func (c *command) readSteamLogin(end int) int {
	user := argumentAfter(c.text, end)
	if user.of(c.text) == "anonymous" || strings.HasPrefix(user.of(c.text), "+") {
		return 0
	}
	password := argumentAfter(c.text, user.end)
	if strings.HasPrefix(password.of(c.text), "+") {
		return 0
	}
	const guardLength = 5
	if guard := argumentAfter(c.text, password.end); guard.end-guard.start == guardLength && !some(guard.of(c.text), isLower) {
		c.note(guard)
	}
	return c.note(password)
}

// readAuth reads Redis's `AUTH [user] password`, and SMTP's `AUTH PLAIN …`.
func (c *command) readAuth(start, end int) int {
	first := argumentAfter(c.text, end)
	second := argumentAfter(c.text, first.end)
	if strings.HasPrefix(c.text[end:], "\r\n$") {
		first = bulkStringAfter(c.text, end)
		second = bulkStringAfter(c.text, first.end)
	} else if at(c.text, start-1) == '\n' && c.text[start] == 'a' {
		return 0
	}
	isValue := func(s span) bool {
		value := s.of(c.text)
		if isQuote(at(c.text, s.start-1)) {
			return at(c.text, s.end+1) != ':' && (c.text[start] == 'A' || !isPlainWord(value))
		}
		return value != "" && !isPlainWord(strings.TrimRight(value, ".,:;")) && !hasAnyPrefix(value, "<", "(", "-") && !strings.HasSuffix(value, ":")
	}
	isAlone := second.start == second.end && !startsWithProse(first.of(c.text)) && !isQuote(at(c.text, start-1))
	switch {
	case second.start < second.end && (first.of(c.text) == "default" || c.tool == tools["redis-cli"]),
		isValue(second) && !startsWithProse(first.of(c.text)) && (isValue(first) || isPlainWord(first.of(c.text))):
		c.note(first)
		return c.note(second)
	case isValue(first) || isAlone:
		return c.note(first)
	}
	return 0
}

func (c *command) note(s span) int {
	if s.of(c.text) != ellipsis {
		c.found = append(c.found, s)
	}
	return s.end
}
