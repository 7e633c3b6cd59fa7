package redact

import "strings"

// A token is a prefix that its issuer chose, and at least minTokenBody more bytes.
const minTokenBody = 16

// tokenPrefixes has, by their first bytes, the prefixes and whether each also starts ordinary names.
var tokenPrefixes = func() map[[2]byte][]tokenPrefix {
	index := map[[2]byte][]tokenPrefix{}
	for ambiguous, prefixes := range map[bool]string{
		false: `ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glcbt- gldt- glffct- glft- glimt- glagent- gloas- glptt- glrt- glsoat-
			GR1348941 xoxa- xoxb- xoxc- xoxe- xoxe. xoxo- xoxp- xoxr- xoxs- xapp- sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_
			whsec_ sk- glc_ glsa_ eyJrIjoi sntrys_ sntryu_ cfxk_ AIza ya29. GOCSPX- AGE-SECRET-KEY- ops_eyJ A3- p8e- doo_v1_ dop_v1_
			dor_v1_ dp.pt. dp.st. dt0c01. duffel_test_ duffel_live_ CLOJARS_ bedrock-api-key- FLWSECK fo1_ fm1a_ fm1r_ fm2_ fio-u-
			HRKU- lin_api_ sha256~ pplx- pscale_tkn_ pscale_oauth_ pscale_pw_ PMAK- pypi-AgE rdme_ tk-us- xkeysib- sm_aat_ sm_pat_
			sm_sat_ shippo_live_ shippo_test_ shpat_ shpca_ shppa_ shpss_ sgp_ sq0atp- sq0csp- hvs. hvb. dckr_pat_ tskey- s-s4t2
			NRAK- NRII- ZXlK LTAI AKCp ABSK EZAK EZTK SG. EAAA`,
		true: `npm_ hf_ api_org_ ntn_ pnu_ pul- ico- dapi rubygems_ cmVmd EAA API- v1.0- 4b1d pat. sat. s. key-`,
	} {
		for prefix := range strings.FieldsSeq(prefixes) {
			start := [2]byte{prefix[0], prefix[1]}
			index[start] = append(index[start], tokenPrefix{prefix, ambiguous})
		}
	}
	return index
}()

type tokenPrefix struct {
	text      string
	ambiguous bool
}

func isTokenByte(c byte) bool { return isAlnum(c) || isAnyOf(c, "_-+/=.~") }

func tokens(text string) (spans []span) {
	for i := 0; i < len(text); i++ {
		end := i + run(text[i:], isTokenByte)
		for ; end-i > minTokenBody; i++ {
			if startsWord(text, i) && startsWithToken(text[i:end]) {
				spans = append(spans, span{i, i + len(strings.TrimRight(text[i:end], ".")), Mask})
				break
			}
		}
		i = end
	}
	return spans
}

func startsWithToken(text string) bool {
	for _, prefix := range tokenPrefixes[[2]byte{text[0], text[1]}] {
		body, ok := strings.CutPrefix(text, prefix.text)
		if !ok || len(body) < minTokenBody {
			continue
		}
		if !prefix.ambiguous {
			return !strings.Contains(body[:minTokenBody], ".") || looksRandom(firstBytes(body, maxName))
		}
		// What follows must be unbroken, and no name: npm_config_registry is no token.
		const minRandom = 20
		random := body[:run(firstBytes(body, maxName), isAlnum)]
		isHash := all(prefix.text, isHex) && all(random, isHex)
		if len(random) >= minRandom && !isHash && isGibberish(random) {
			return true
		}
	}
	return false
}

// isGibberish tells random letters from an identifier, whose capitals come one to a word.
func isGibberish(text string) bool {
	breaks := 0
	for i := range len(text) {
		if !isLower(text[i]) {
			breaks++
		}
	}
	return 4*breaks > len(text) || !some(text[1:], isUpper)
}
