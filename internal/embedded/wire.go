package embedded

import "net/http"

// object is a JSON object that is only written.
type object = map[string]any

func (d *deployment) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	http.Error(w, unsupported("this operation").Error(), http.StatusBadRequest)
}
