package live

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/stack"
)

const (
	policy  = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
	maxSkip = 24 * time.Hour
)

var (
	//go:embed page
	pageFiles embed.FS

	pageTemplate = template.Must(template.New("").Funcs(draw.Funcs()).ParseFS(pageFiles, "page/page.html"))
)

// page serves the facilitator.
func (s *Stage) page() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.showPage)
	mux.HandleFunc("GET /state", s.showState)
	mux.HandleFunc("GET /page.js", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, "page/page.js") })
	mux.HandleFunc("GET /page.css", func(w http.ResponseWriter, _ *http.Request) {
		own, _ := pageFiles.ReadFile("page/page.css") // It is embedded.
		w.Header().Set("Content-Type", "text/css; charset=utf-8")
		_, _ = io.WriteString(w, string(incident.Style())+string(own))
	})
	for name, control := range controls {
		mux.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) { s.control(w, r, control) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// Environment returns the shell line that points the aws CLI at an endpoint, and at nothing else.
func Environment(endpoint, player string) string {
	return fmt.Sprintf("unset AWS_PROFILE AWS_SESSION_TOKEN; export AWS_ENDPOINT_URL=%s AWS_REGION=%s AWS_DEFAULT_REGION=%[2]s "+
		"AWS_ACCESS_KEY_ID=%s AWS_SECRET_ACCESS_KEY=local AWS_EC2_METADATA_DISABLED=true", endpoint, stack.Region, player)
}

func (s *Stage) showPage(w http.ResponseWriter, r *http.Request) {
	view := struct {
		*incident.Report
		Stack          stack.Stack
		Speed          float64
		Environment    string
		ReportFile     string
		Kinds, Runbook []string
	}{Stack: s.stack, Environment: Environment("http://"+r.Host, "your-name"), ReportFile: s.ReportFile, Kinds: faults.Kinds()}
	s.with(func() { view.Report, view.Speed, view.Runbook = s.game.Report(), s.Speed, s.game.Runbook() })
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = pageTemplate.ExecuteTemplate(w, "page.html", view) // It fails only when the browser has gone.
}

// pageState is what the page asks for twice a second.
type pageState struct {
	// Clock counts from the start of the drill, and Time is what handlers and the AWS APIs see.
	Clock  string  `json:"clock"`
	Time   string  `json:"time"`
	Speed  float64 `json:"speed"`
	Paused bool    `json:"paused"`
	Over   bool    `json:"over"`
	Board  string  `json:"board"`
	// Taken holds the indexes of the runbook's steps that have been taken.
	Taken []int `json:"taken,omitempty"`
	// Report is the whole report once the drill is over, since the port closes before anyone could ask for it.
	Report string `json:"report,omitempty"`
}

func (s *Stage) showState(w http.ResponseWriter, _ *http.Request) {
	var now pageState
	var board, final strings.Builder
	var err error
	s.with(func() {
		s.game.Refresh(context.WithoutCancel(s.life))
		report := s.game.Report()
		now = pageState{
			Clock: incident.Clock(report.Seconds), Time: s.run.Now().Format(time.RFC3339),
			Speed: s.Speed, Paused: s.Paused, Over: s.over(), Taken: s.game.Taken(),
		}
		s.watched, err = time.Now(), incident.WriteBoard(&board, report)
		if now.Over {
			err = errors.Join(err, incident.WriteHTML(&final, report))
		}
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	now.Board, now.Report = board.String(), final.String()
	w.Header().Set("Content-Type", "application/json")
	if json.NewEncoder(w).Encode(now) == nil && now.Over {
		s.showEnd()
	}
}

// A control is given the stage's run, and a context that does not end.
type control func(ctx context.Context, s *Stage, form url.Values) error

var controls = map[string]control{
	"pause":  func(_ context.Context, s *Stage, _ url.Values) error { s.Paused = true; return nil },
	"resume": func(_ context.Context, s *Stage, _ url.Values) error { s.Paused = false; return nil },
	"speed": func(_ context.Context, s *Stage, form url.Values) error {
		speed, _ := strconv.ParseFloat(form.Get("speed"), 64) // 0 is refused.
		err := CheckSpeed(speed)
		if err == nil {
			s.Speed = speed
		}
		return err
	},
	"skip": func(_ context.Context, s *Stage, form url.Values) error {
		by, err := time.ParseDuration(form.Get("by"))
		if err != nil || by <= 0 || by > maxSkip {
			return errors.New("skip by a duration with its unit, such as 5m, of at most 24h")
		}
		s.advance(by)
		s.caughtUp = s.wall()
		return nil
	},
	"inject": func(ctx context.Context, s *Stage, form url.Values) error {
		settings := map[string]string{}
		for name := range form {
			if value := strings.TrimSpace(form.Get(name)); value != "" {
				settings[name] = value
			}
		}
		return s.game.Inject(ctx, settings)
	},
	"end-faults": func(ctx context.Context, s *Stage, _ url.Values) error { return s.game.EndFaults(ctx) },
	"step": func(ctx context.Context, s *Stage, form url.Values) error {
		index, err := strconv.Atoi(form.Get("index"))
		if err != nil {
			return errors.New("index must be a whole number")
		}
		if slices.Contains(s.game.Taken(), index) && form.Get("again") == "" {
			return fmt.Errorf("step %d has been taken already", index+1)
		}
		return s.game.TakeStep(ctx, index)
	},
	"stop": func(ctx context.Context, s *Stage, _ url.Values) error {
		s.game.Stop(ctx, "the facilitator stopped the drill")
		return nil
	},
}

func (s *Stage) control(w http.ResponseWriter, r *http.Request, do control) {
	err := r.ParseForm()
	if err == nil {
		s.with(func() {
			if err = errors.New("the drill is over"); !s.over() {
				err = do(context.WithoutCancel(s.life), s, r.PostForm)
				// A long skip holds up the page's own questions, and must not make it look closed.
				if !s.watched.IsZero() {
					s.watched = time.Now()
				}
			}
		})
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
