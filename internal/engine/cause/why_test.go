package cause

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const traceback = "Traceback (most recent call last):\n  File \"pay.py\", line 3, in <module>\n    raise_error(rows)\nKeyError: 'ledger'"

func TestALoggedErrorSaysWhyInItsFirstLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "",
		" ledger  write failed": "ledger write failed",
		"save failed: disk full\n    at save (db.js:3:9)": "save failed: disk full",
		"query failed:\n  deadlock detected":              "query failed: deadlock detected",
		"=====\nworld is corrupt\n=====":                  "world is corrupt",
		"failed\n    at save (db.js:3:9)":                 "failed",
		"/app/x.js:1\nconst a=null; a.b\n                ^\n\nTypeError: a is null\n    at f (/app/x.js:1:17)": "TypeError: a is null",
		traceback: "KeyError: 'ledger'",
	} {
		assert.Equal(t, want, Why(alert.Alert{LatestError: text, ErrorClass: "0123456789abcdef"}), text)
	}
}

func TestAFailedRunSaysWhyOnlyIfItsOutputDoes(t *testing.T) {
	for output, want := range map[string]string{
		"": "",
		"ERROR cache is cold\npg_dump: not found":                                                                            "pg_dump: not found",
		"dumping\nfull backup of 3 tables":                                                                                   "",
		"panic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\tarena/main.go:12 +0x108":                                   "panic: nil map",
		"thread 'main' panicked at a.rs:2:5:\nno ledger\n   1: core::panicking::panic\nnote: run with `RUST_BACKTRACE=full`": "thread 'main' panicked at a.rs:2:5: no ledger",
		"tar: db: Cannot stat\ntar: Exiting with failure status due to previous errors":                                      "tar: db: Cannot stat",
		"cat: a: No such file or directory\nmake: *** [Makefile:2: all] Error 1":                                             "cat: a: No such file or directory",
		"building\nmake: *** [Makefile:2: all] Error 1":                                                                      "make: *** [Makefile:2: all] Error 1",
		"npm error Missing script: \"pay\"\nnpm error\nnpm error A complete log of this run can be found in: /x.log":         `npm error Missing script: "pay"`,
		"ledger is locked":                       "ledger is locked",
		"Loading accounts":                       "",
		"paid 1 of 3\npaid 2 of 3":               "",
		"checked 40 rows, 0 errors":              "",
		"INFO retrying failed rows":              "",
		"paid 1 of 3\n" + traceback:              "KeyError: 'ledger'",
		"earlier run: disk full\npaid 1 of 3":    "",
		"cp: cannot stat 'a.db'\ncleaning up":    "cp: cannot stat 'a.db'",
		"start\nsh: 1: pg_dump: not found\ndone": "sh: 1: pg_dump: not found",
		"2027-01-04 03:00:07 ERROR ledger write failed\n2027-01-04 03:00:08 INFO closing":                                "ledger write failed",
		`{"level":"error","msg":"save failed","error":"disk full"}`:                                                      "save failed: disk full",
		"Error: no ledger\n    at pay (/app/pay.js:3:9) {\n  code: 'E_FAILED'\n}\n\nNode.js v22.1.0":                     "Error: no ledger",
		"java.lang.IllegalStateException: no payout\n\tat a.B.c(B.java:7)\nCaused by: java.io.IOException: disk is full": "Caused by: java.io.IOException: disk is full",
		"panic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/app/main.go:7 +0x1d\nexit status 2":                   "panic: nil map",
	} {
		assert.Equal(t, want, Why(alert.Alert{Type: alert.TypeFailed, LatestError: output}), output)
	}
}

func TestTheClassSaysWhyWhereTheTextDoesNot(t *testing.T) {
	assert.Equal(t, "DatabaseTimeout", Why(alert.Alert{Type: alert.TypeFailed, ErrorClass: "DatabaseTimeout", LatestError: "paid 1\npaid 2"}))
}

func TestALongReasonKeepsBothItsEnds(t *testing.T) {
	why := Why(alert.Alert{LatestError: "save failed: " + strings.Repeat("é ", 500) + "disk full"})
	assert.Regexp(t, `^save failed: .*….*disk full$`, why)
	assert.LessOrEqual(t, len(why), maxWhy)
	assert.True(t, utf8.ValidString(why))
}
