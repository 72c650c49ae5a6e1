// Keeps the board of a live drill fresh, and sends the facilitator's forms.

/** @typedef {{clock: string, time: string, speed: number, paused: boolean, over: boolean, board: string}} State */

const POLL_MILLISECONDS = 500;

let ended = false;
let shownBoard = "";
// An answer is dropped when a later question has been answered before it.
let asked = 0;
let answered = 0;

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} text
 * @param {string} colour
 */
function showPace(text, colour) {
  element("pace").textContent = text;
  element("pace").className = `badge ${colour}`;
}

/** @param {State} state */
function show(state) {
  element("clock").textContent = state.clock;
  element("time").textContent = state.time;
  element("pause").textContent = state.paused ? "Resume" : "Pause";
  element("toggle").setAttribute("action", state.paused ? "/resume" : "/pause");
  if (state.over) {
    ended = true;
    showPace("over", "muted");
    element("controls").toggleAttribute("disabled", true);
  } else if (state.paused) {
    showPace("paused", "warning");
  } else {
    showPace(`running ×${state.speed}`, "pass");
  }
  // An unchanged board is left alone, so that text can be selected while the drill is paused.
  if (state.board !== shownBoard) {
    shownBoard = state.board;
    element("board").innerHTML = state.board; // escaped by the server's html/template
  }
}

async function refresh() {
  const question = ++asked;
  try {
    /** @type {State} */
    const state = await (await fetch("/state")).json();
    if (question > answered) {
      answered = question;
      show(state);
    }
  } catch {
    if (!ended) showPace("no answer", "error");
  }
}

async function poll() {
  await refresh();
  if (!ended) setTimeout(poll, POLL_MILLISECONDS);
}

/** @param {HTMLFormElement} form */
async function submit(form) {
  const body = new URLSearchParams();
  new FormData(form).forEach((value, name) => body.append(name, String(value)));
  try {
    const answer = await fetch(form.action, { method: "POST", body });
    element("problem").textContent = answer.ok ? "" : await answer.text();
  } catch {
    element("problem").textContent = "Aftermath does not answer.";
  }
  await refresh();
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  submit(/** @type {HTMLFormElement} */ (event.target));
});
poll();
