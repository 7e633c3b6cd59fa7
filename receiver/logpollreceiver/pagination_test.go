package logpollreceiver

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/sample"
)

// paging is one type of pagination: its keys, and an API that serves a window's rows that way.
type paging struct {
	name, param, keys string
	serve             func(w http.ResponseWriter, req *http.Request, rows []sample.Row, size int)
}

func (p paging) config(size int) string {
	return fmt.Sprintf(endpoint+`params: {from: "{{ .From }}", to: "{{ .To }}", at: %q}
pagination::type: %s
pagination::page_size: %d
%s
`, p.param, p.name, size, p.keys)
}

var pagings = []paging{
	{byLink, "", "", func(w http.ResponseWriter, req *http.Request, rows []sample.Row, size int) {
		if at, query := intParam(req, "at"), req.URL.Query(); at+size < len(rows) {
			query.Set("at", strconv.Itoa(at+size))
			w.Header().Set("Link", `<?`+query.Encode()+`>; rel="next"`)
		}
		send(w, slice(rows, intParam(req, "at"), size))
	}},
	{byToken, "{{ .Token }}", "records: rows\npagination::path: meta.next", func(w http.ResponseWriter, req *http.Request, rows []sample.Row, size int) {
		at, next := intParam(req, "at"), ""
		if at+size < len(rows) {
			next = strconv.Itoa(at + size)
		}
		send(w, object{"rows": slice(rows, at, size), "meta": object{"next": next}})
	}},
	{byOffset, "{{ .Offset }}", "", func(w http.ResponseWriter, req *http.Request, rows []sample.Row, size int) {
		send(w, slice(rows, intParam(req, "at"), size-1)) // The server has a smaller cap.
	}},
	{byPage, "{{ .Page }}", "", func(w http.ResponseWriter, req *http.Request, rows []sample.Row, size int) {
		number := intParam(req, "at")
		if number > 1 && (number-1)*size >= len(rows) {
			w.WriteHeader(http.StatusNotFound)
		}
		send(w, slice(rows, (number-1)*size, size))
	}},
	{bySearchAfter, "{{ .Token }}", "pagination::path: occurredAt", func(w http.ResponseWriter, req *http.Request, rows []sample.Row, size int) {
		send(w, slice(slices.DeleteFunc(rows, func(row sample.Row) bool { return !row.OccurredAt.After(timeParam(req, "at")) }), 0, size))
	}},
	{bySplit, "", "", func(w http.ResponseWriter, _ *http.Request, rows []sample.Row, size int) {
		send(w, slice(rows, 0, size))
	}},
}

func (r *harness) startPaging(name string, rows []sample.Row, size int) {
	kind := pagings[slices.IndexFunc(pagings, func(p paging) bool { return p.name == name })]
	r.serve(func(w http.ResponseWriter, req *http.Request) { kind.serve(w, req, asked(rows, req), size) })
	r.start(kind.config(size))
}

func TestIdenticalRowsWithoutAnIDEachCountAcrossPages(t *testing.T) {
	for _, kind := range pagings {
		t.Run(kind.name, func(t *testing.T) {
			bubble(t, func(r *harness) {
				var rows []sample.Row
				for _, twin := range series("evt-", 20, ago(time.Minute), time.Second) {
					twin.ID = ""
					rows = append(rows, twin, twin, twin)
				}
				r.startPaging(kind.name, rows, 8)
				r.wait(time.Hour)
				r.requireSuccess()
				r.requireOnce(rows)
			})
		})
	}
}

func TestATieThatFillsAPageIsReportedAndBlocksNoLaterRow(t *testing.T) {
	for _, name := range []string{bySplit, bySearchAfter} {
		bubble(t, func(r *harness) {
			tied, later := series("tied-", 11, ago(time.Minute), 0), series("later-", 6, ago(time.Second), time.Hour)
			r.startPaging(name, slices.Concat(tied, later), 10)
			assert.Contains(r.t, r.lastPoll().Error, "skipped; raise pagination.page_size")
			assert.Less(r.t, len(r.requests), 10)
			r.wait(6 * time.Hour)
			r.requireSuccess()
			r.requireOnce(slices.Concat(tied[:10], later))
		})
	}
}

func TestSearchAfterGoesBackToAnEarlierInstantWhereThePageHasOne(t *testing.T) {
	for want, keys := range map[token][]token{
		"[1,7]": {"[1,5]", "[1,7]", "[2,1]", "", "[2,2]", "[2,2]"},
		"[2,1]": {"[2,0]", "[2,1]", "[2,2]", "[2,2]"},
		"":      {"[2,2]", "[2,2]"},
	} {
		var page sortKeys
		for _, key := range keys {
			page.add(key)
		}
		assert.Equal(t, want, page.resume())
	}
}

func TestSplittingCostsRequestsInProportionToTheRows(t *testing.T) {
	for _, step := range []time.Duration{time.Second, -time.Second} {
		bubble(t, func(r *harness) {
			rows := series("evt-", 1000, ago(30*time.Minute), step)
			r.startPaging(bySplit, rows, 50)
			r.requireOnce(rows)
			assert.Less(r.t, len(r.requests), 70)
		})
	}
}

func TestSplittingGivesUpOnAnAPIThatIgnoresItsBounds(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 5, ago(time.Minute), time.Second)
		r.serve(func(w http.ResponseWriter, _ *http.Request) { send(w, rows) })
		r.start(bounded + "pagination: {type: split, page_size: 5}")
		assert.Equal(r.t, "pagination", r.lastPoll().Class)
		assert.Less(r.t, len(r.requests), 100)
		r.requireOnce(rows)
	})
}

func TestAnAPIThatIgnoresTheOffsetIsReported(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 5, ago(time.Minute), time.Second)
		r.gameAPI(rows...)
		r.start(endpoint + `params: {from: "{{ .From }}", skip: "{{ .Offset }}"}` + "\npagination: {type: offset}")
		assert.Contains(r.t, r.lastPoll().Error, "same page twice")
		r.requireOnce(rows)
	})
}

func TestALinkIsFollowedOnlyWithinTheOrigin(t *testing.T) {
	for link, followed := range map[string]bool{
		"/more": true, "https://API.example.invalid:443/more": true,
		"https://other.example.invalid/more": false, "//other.example.invalid/more": false, "http://api.example.invalid/more": false,
		"https://api.example.invalid:8443/more": false, "https://api.example.invalid@other.example.invalid/more": false,
	} {
		bubble(t, func(r *harness) {
			r.serve(func(w http.ResponseWriter, req *http.Request) {
				if req.URL.Path == "/errors" {
					send(w, object{"rows": nil, "next": link})
				}
			})
			r.start("endpoint: https://reader:secret@api.example.invalid/errors\nrecords: rows\npagination: {path: next}")
			if !followed {
				assert.Len(r.t, r.requests, 1, link)
				assert.Contains(r.t, r.lastPoll().Error, "another origin")
				return
			}
			require.Len(r.t, r.requests, 2, link)
			assert.Equal(r.t, r.requests[0].Header.Get("Authorization"), r.requests[1].Header.Get("Authorization"))
		})
	}
}

func TestALinkWithAnotherNameOfTheServerGivesOnlyItsQuery(t *testing.T) {
	bubble(t, func(r *harness) {
		r.serve(func(w http.ResponseWriter, req *http.Request) {
			if intParam(req, "page") == 0 {
				w.Header().Set("Link", `<http://public.example.invalid/errors?page=2>; rel="next"`)
			}
		})
		r.start(endpoint)
		r.requireSuccess()
		require.Len(r.t, r.requests, 2)
		assert.Equal(r.t, "https://api.example.invalid/errors?page=2", r.requests[1].URL.String())
	})
}

func TestLinkHeadersAsServersWriteThem(t *testing.T) {
	for header, want := range map[string]string{
		`<a>; rel="prev", <b?x=1,2>; rel="next"`:                 "b?x=1,2",
		`<b>;REL=Next`:                                           "b",
		`<b>; title="a, <c>"; rel="last next"`:                   "b",
		`<a>; rel="previous"; results="false", <b>; rel="next"`:  "b",
		`<b>; rel="next"; results="false"; cursor="0:200:0"`:     "",
		`<a>; rel="next-archive", <c>; rel=next-archive, <d>; a`: "",
	} {
		assert.Equal(t, want, nextLink(http.Header{"Link": {header}}), header)
	}
}

func TestALargePageGoesInSeveralBatches(t *testing.T) {
	bubble(t, func(r *harness) {
		rows := series("evt-", 2*maxBatchRows+1, ago(time.Minute), time.Millisecond)
		r.gameAPI(append(rows, rows...)...)
		r.start(endpoint)
		assert.Equal(r.t, []int{maxBatchRows, maxBatchRows, 1}, r.batches)
	})
}
