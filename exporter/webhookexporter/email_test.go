package webhookexporter

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

const (
	mailPassword = "correct horse"
	emailKeys    = "email: {from: jobwatch@example.invalid, to: [ops@example.invalid, 'Lead <lead@example.invalid>'], username: jobwatch, password: " + mailPassword + "}"
	byEmail      = "url: smtp://localhost\nformat: email\n" + emailKeys + "\n"
	toLead       = "RCPT TO:<lead@"
)

func TestAnIncidentIsOneThreadThroughRetriesCrashesAndRetention(t *testing.T) {
	run(t, byEmail+"retention: 1h", func(t *testing.T, h *harness) {
		// This destination's first message need not be the incident's.
		a := version(firing("payout"), 3)
		h.mail.answerWith(map[string]string{endOfData: "451 try later"})
		h.send(a)
		h.mail.answerWith(nil)
		h.crash()
		time.Sleep(3 * time.Hour)

		a = version(a, 4)
		a.Summary = "payout failed 9 times: disk full"
		h.send(a)
		h.crash()
		h.send(resolved(a), firing("backup"))

		var thread, others []string
		inbox := h.mail.inbox(t, "ops")
		require.Len(t, inbox, 4)
		root := inbox[0].Get("Message-ID")
		assert.Regexp(t, `^<[0-9a-f]{16}\.3@example\.invalid>$`, root)
		ids := map[string]bool{}
		for _, header := range inbox {
			ids[header.Get("Message-ID")] = true
			if header.Get("In-Reply-To") == root && header.Get("References") == root {
				thread = append(thread, header.Get("Subject"))
			} else {
				others = append(others, header.Get("Subject")+header.Get("In-Reply-To"))
			}
		}
		const subject = "[jobwatch] payout failed 7 times on arena-eu"
		assert.Equal(t, []string{"Re: " + subject, "Re: " + subject}, thread)
		assert.Equal(t, []string{subject, "[jobwatch] backup failed 7 times on arena-eu"}, others)
		assert.Len(t, ids, 4)
	})
}

func TestAMailServersAnswerIsClassedByWhatItRefuses(t *testing.T) {
	for _, test := range []struct {
		step, answer string
		want         retry.Class
	}{
		{greeting, "421 busy", retry.ServerError},
		{greeting, "554 not for you", retry.Unauthorized},
		{greeting, noAnswer, retry.Timeout},
		{"AUTH", "454 try later", retry.ServerError},
		{"AUTH", "535 wrong password", retry.Unauthorized},
		{"MAIL", "452 slow down", retry.ServerError},
		{"MAIL", "550 not your address", retry.Unauthorized},
		{"RCPT", "450 greylisted", retry.ServerError},
		{"RCPT", "530 log in first", retry.Unauthorized},
		{"RCPT", "550 no such user", retry.Rejected},
		{toLead, hangUp, retry.Network},
		{endOfData, "451 try later", retry.ServerError},
		{endOfData, "554 looks like spam", retry.Rejected},
		{endOfData, noAnswer, retry.Timeout},
		{"QUIT", hangUp, retry.Delivered},
		{"QUIT", noAnswer, retry.Delivered},
	} {
		run(t, byEmail, func(t *testing.T, h *harness) {
			h.mail.answerWith(map[string]string{test.step: test.answer})
			h.send(firing("payout"))
			h.mail.answerWith(nil)
			time.Sleep(time.Minute)

			d := h.delivery("payout:1")
			assert.Equal(t, test.want, d.Attempts[0].Class, "%+v", test)
			state, messages := console.Failed, 0
			if test.want.Transient() || test.want == retry.Delivered {
				state, messages = console.Delivered, 1
			}
			assert.Equal(t, state, d.State, "%+v", test)
			assert.Len(t, h.mail.inbox(t, "ops"), messages, "%+v", test)
			assert.Len(t, h.mail.inbox(t, "lead"), messages, "%+v", test)
		})
	}
}

func TestARefusedRecipientCostsTheOthersNothingAndIsNamed(t *testing.T) {
	run(t, byEmail+withFallback, func(t *testing.T, h *harness) {
		h.mail.answerWith(map[string]string{toLead: "550 no such user"})
		h.send(firing("payout"))
		time.Sleep(2 * time.Hour)

		assert.Len(t, h.mail.inbox(t, "ops"), 1)
		assert.Empty(t, h.fallback.requests())
		d := h.delivery("payout:1")
		assert.Equal(t, console.Delivered, d.State)
		assert.Equal(t, []string{"lead@example.invalid"}, d.Refused)
		require.Len(t, d.Attempts, 1)
		assert.Equal(t, "ops@example.invalid: 250 ok\nlead@example.invalid: 550 no such user", d.Attempts[0].Answer)
		assert.Equal(t, d.Refused, h.outbox().Destination().Refused)
		assert.NotContains(t, h.logText(), "Failing", "that would stop the watchdog")

		h.mail.answerWith(nil)
		h.send(resolved(firing("payout")))
		assert.Len(t, h.mail.inbox(t, "lead"), 1)
		assert.Empty(t, h.outbox().Destination().Refused)
	})
}

func TestAFullMailboxDoesNotKeepLaterMessagesFromTheOthers(t *testing.T) {
	run(t, byEmail, func(t *testing.T, h *harness) {
		h.mail.answerWith(map[string]string{toLead: "452 mailbox is full"})
		h.send(firing("payout"))
		time.Sleep(10 * time.Minute)
		worse := version(firing("payout"), 2)
		worse.Severity = alert.Critical
		h.send(worse)
		time.Sleep(2 * time.Minute)
		assert.Len(t, h.mail.inbox(t, "ops"), 2)
		assert.Equal(t, []string{"lead@example.invalid"}, h.delivery("payout:1").Refused)

		h.mail.answerWith(nil)
		time.Sleep(2 * time.Minute)
		assert.Len(t, h.mail.inbox(t, "ops"), 2)
		assert.Len(t, h.mail.inbox(t, "lead"), 1)
	})
}

func TestOnlyTheRecipientWhoWasPutOffIsTriedAgain(t *testing.T) {
	for last, want := range map[string]int{"250 ok": 1, "550 no such user": 0} {
		run(t, byEmail, func(t *testing.T, h *harness) {
			h.mail.answerWith(map[string]string{toLead: "450 greylisted"})
			h.send(firing("payout"))
			require.Len(t, h.mail.inbox(t, "ops"), 1)
			time.Sleep(5 * time.Minute)
			h.crash()
			h.mail.answerWith(map[string]string{toLead: last})
			time.Sleep(5 * time.Minute)

			ops, lead := h.mail.inbox(t, "ops"), h.mail.inbox(t, "lead")
			assert.Len(t, ops, 1)
			require.Len(t, lead, want)
			for _, header := range lead {
				assert.Equal(t, ops[0].Get("Message-ID"), header.Get("Message-ID"))
			}
			assert.Equal(t, console.Delivered, h.delivery("payout:1").State)
			assert.Len(t, h.delivery("payout:1").Refused, 1-want)
		})
	}
}

func TestAMailboxThatPutsAMessageOffIsNoFailureOfTheDestination(t *testing.T) {
	run(t, byEmail+withFallback, func(t *testing.T, h *harness) {
		full := map[string]string{toLead: "452 mailbox is full"}
		h.mail.answerWith(full)
		h.send(firing("payout"))
		time.Sleep(10 * time.Minute)
		assert.Equal(t, console.Pending, h.delivery("payout:1").State)
		assert.NotContains(t, h.logText(), "Failing", "that would stop the watchdog")
		assert.Empty(t, h.fallback.requests())

		h.mail.answerWith(map[string]string{greeting: "421 busy"})
		time.Sleep(2 * time.Minute)
		assert.NotZero(t, h.outbox().Destination().FailingSince)

		h.mail.answerWith(full)
		time.Sleep(2 * time.Minute)
		assert.Zero(t, h.outbox().Destination().FailingSince)

		time.Sleep(48 * time.Hour)
		assert.Equal(t, console.Failed, h.delivery("payout:1").State)
		assert.Zero(t, h.outbox().Destination().FailingSince)
		assert.Len(t, h.mail.inbox(t, "ops"), 1)
	})
}

func TestAServerThatPutsOffEveryRecipientIsFailing(t *testing.T) {
	run(t, byEmail, func(t *testing.T, h *harness) {
		h.mail.answerWith(map[string]string{"RCPT": "451 lookup failed"})
		h.send(firing("payout"))
		assert.NotZero(t, h.outbox().Destination().FailingSince)
	})
}

func TestAReplayGoesToThoseWhoDoNotHaveTheMessage(t *testing.T) {
	for _, refusal := range []map[string]string{{toLead: "452 mailbox is full"}, {"RCPT": "550 no such user"}} {
		run(t, byEmail+"max_attempts: {total: 2}", func(t *testing.T, h *harness) {
			h.mail.answerWith(refusal)
			h.send(firing("payout"))
			time.Sleep(time.Minute)
			h.mail.answerWith(nil)
			require.Equal(t, 1, h.replay("payout:1"))
			time.Sleep(time.Minute)
			assert.Len(t, h.mail.inbox(t, "ops"), 1)
			assert.Len(t, h.mail.inbox(t, "lead"), 1)
		})
	}
}

func TestAWrongPasswordTellsTheFallbackAndIsShownNowhere(t *testing.T) {
	run(t, byEmail+withFallback, func(t *testing.T, h *harness) {
		login := base64.StdEncoding.EncodeToString([]byte("\x00jobwatch\x00" + mailPassword))
		h.mail.answerWith(map[string]string{"AUTH PLAIN " + login: "535 neither " + mailPassword + " nor " + login + " will do"})
		h.send(firing("payout"))

		assert.Contains(t, h.fallback.text(), "unauthorized (SMTP 535)")
		shown := fmt.Sprint(h.delivery("payout:1"), h.outbox().Destination(), h.logText(), h.fallback.text())
		assert.Contains(t, shown, "will do")
		for _, secret := range []string{mailPassword, login} {
			assert.NotContains(t, shown, secret)
			assert.False(t, h.host.Holds(secret))
		}
	})
}

func TestNothingIsSaidToAnotherHostWithoutTLS(t *testing.T) {
	run(t, strings.Replace(byEmail, "localhost", "mail.example.invalid", 1), func(t *testing.T, h *harness) {
		h.send(firing("payout"))
		assert.Contains(t, h.delivery("payout:1").Attempts[0].Answer, "does not support STARTTLS")
		assert.NotRegexp(t, "AUTH|MAIL", h.mail.heard())
	})
}

func TestAMailServerThatNeverStopsTalkingIsCutOff(t *testing.T) {
	run(t, byEmail, func(t *testing.T, h *harness) {
		h.mail.answerWith(map[string]string{greeting: strings.Repeat("220-"+strings.Repeat("x", 1000)+"\r\n", 2000) + "220 ready"})
		h.send(firing("payout"))
		assert.Equal(t, retry.Network, h.delivery("payout:1").Attempts[0].Class)
	})
}

func TestShutdownDoesNotWaitOutASilentMailServer(t *testing.T) {
	run(t, byEmail+"timeout: 1h", func(t *testing.T, h *harness) {
		h.mail.answerWith(map[string]string{"MAIL": noAnswer})
		h.send(firing("payout"))
		began := time.Now()
		h.stop()
		assert.Equal(t, shutdownGrace, time.Since(began))
		h.mail.answerWith(nil)
		h.start()
		assert.Len(t, h.mail.inbox(t, "ops"), 1)
	})
}

func TestEmailFoldsOneCauseIntoADigest(t *testing.T) {
	run(t, byEmail, func(t *testing.T, h *harness) {
		for _, a := range many(30) {
			h.send(saying(a, "connection refused"))
		}
		time.Sleep(5 * time.Minute)
		inbox := h.mail.inbox(t, "ops")
		require.Len(t, inbox, 5)
		assert.Equal(t, "[jobwatch] 4 jobs failed: connection refused", inbox[3].Get("Subject"))
		assert.Equal(t, inbox[3].Get("Message-ID"), inbox[4].Get("In-Reply-To"))
	})
}

func TestEmailCanBeTheFallback(t *testing.T) {
	run(t, "fallback: {url: 'smtp://localhost', format: email, "+emailKeys+"}", func(t *testing.T, h *harness) {
		h.hook.always(answer{status: 404})
		h.send(firing("payout"))
		var subjects []string
		for _, header := range h.mail.inbox(t, "ops") {
			subjects = append(subjects, header.Get("Subject"))
		}
		assert.ElementsMatch(t, []string{"[jobwatch] payout failed 7 times on arena-eu", "[jobwatch] webhook cannot deliver alerts; 0 pending, 1 failed"}, subjects)
	})
}

func TestAWrongEmailConfigurationSaysHowToMendIt(t *testing.T) {
	for _, test := range [][3]string{
		{"smtp://localhost", "https://mail.example.invalid", "url must be a mail server's"},
		{"localhost", "jobwatch:s3cr3t@localhost", "the login goes in email::username"},
		{"localhost", "localhost:70000", "port from 1 to 65535"},
		{"localhost", "mail.example.invalid\ntls: {insecure: true}", "mail to another host needs TLS"},
		{"format: email", "format: slack", "set format: email"},
		{"smtp://localhost\nformat: email", hookURL, `email is set, and format "json" does not use it`},
		{"format: email", "format: email\nproxy_url: http://localhost:3128", "are for HTTP"},
		{"from: jobwatch@example.invalid,", "", "email::from is required"},
		{"ops@example.invalid, 'Lead <lead@example.invalid>'", "", "email::to is required"},
		{"ops@example.invalid", "ops", `email::to has "ops"`},
		{"ops@example.invalid", `"ops@example.invalid\r\nBcc: a@example.invalid"`, "email::to has"},
		{"ops@example.invalid", strings.Repeat("a@example.invalid,", 100) + "b@example.invalid", "more than 100"},
		{"username: jobwatch,", "", "go together"},
		{"username", "user", "user"},
	} {
		_, err := loadConfig(strings.Replace(byEmail, test[0], test[1], 1))
		require.ErrorContains(t, err, test[2])
		assert.NotRegexp(t, "s3cr3t|"+mailPassword, err.Error())
	}
}
