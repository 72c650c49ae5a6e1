package ledger

import "testing"

func TestAStoryNamesTheErrorThatAHandlerRaised(t *testing.T) {
	for response, want := range map[string]string{
		`{"errorMessage": "'Item'", "errorType": "KeyError", "stackTrace": ["cut o`: "the handler raised an error (KeyError: 'Item'); not acknowledged",
		`{"errorType":"Error","errorMessage":"cut o\nmore`:                          "the handler raised an error (Error: cut o); not acknowledged",
		"not JSON": "the handler raised an error; not acknowledged",
	} {
		j := Journal{Invocations: []Invocation{{EndSeq: 1, Ending: Errored, Response: response, Attempts: []Attempt{{Items: []string{"A"}, Returned: true}}}}}
		if got := j.Story("A")[1].Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
