package wire

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
)

// Serve puts a request to a handler within this process.
func Serve(handler http.Handler, method string, u *url.URL, header http.Header, body []byte) Response {
	header.Set("Content-Length", strconv.Itoa(len(body)))
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, &http.Request{
		Method: method, URL: u, Host: u.Host, Header: header,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	})
	return Response{Status: recorder.Code, Header: recorder.Header(), Body: recorder.Body.Bytes()}
}
