package incidentprocessor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

func TestTheHeadlineSaysWhatFailedAndWhy(t *testing.T) {
	nameless := func(attributes ...string) line {
		return failure(record.Job, "", record.Game, "", record.ErrorType, "").with(attributes...).saying("ledger write failed")
	}
	for want, l := range map[string]line{
		"ledger write failed":                        nameless(),
		"shop: ledger write failed":                  nameless(record.Service, "shop"),
		"shop on arena in prod: ledger write failed": nameless(record.Service, "shop", record.Game, "arena", record.Environment, "prod"),
		"1 error in prod: ledger write failed":       nameless(record.Environment, "prod"),
		"shop logged 1 error":                        nameless(record.Service, "shop").saying(""),
		"shop: no row for [email]":                   nameless(record.Service, "shop").saying("no row for winner@example.invalid"),
		"settle failed once on arena: Timeout":       failure().saying(""),
	} {
		run(t, "", func(t *testing.T, r *harness.Harness) {
			r.Send(l.ago(0))
			assert.Equal(t, want, r.Expect(firing + "1")[0].Summary)
		})
	}
}

func TestAnAlertNamesItsHostAndEnvironment(t *testing.T) {
	run(t, "rules: [{group_by: [job.name]}]", func(t *testing.T, r *harness.Harness) {
		r.Send(failure(record.Host, "node-7", record.Environment, "prod"))
		a := r.Expect(firing + "1")[0]
		assert.Equal(t, []string{"node-7", "prod"}, []string{a.Host, a.Environment})
	})
}

func TestALabelIsNotHiddenByTheFieldOfItsName(t *testing.T) {
	run(t, "rules: [{group_by: [host]}]", func(t *testing.T, r *harness.Harness) {
		r.Send(failure(record.Host, "node-7", "host", "db-1"))
		assert.Equal(t, "db-1", r.Expect(firing + "1")[0].Text("host"))
	})
}

func TestAGatewayNamesTheAgentWhoseRecordsHaveNoHost(t *testing.T) {
	run(t, playerKey, func(t *testing.T, gateway *harness.Harness) {
		net := &network{gateway: gateway.Component}
		net.agent(t, 7, playerKey).Send(failure(record.Environment, "prod"))
		a := gateway.After(time.Second, firing+"1")[0]
		assert.Equal(t, []string{"node-7", "prod"}, []string{a.Host, a.Environment})
	})
}
