// Keeps the board of a live drill fresh, and sends the facilitator's forms.

/**
 * @typedef {object} State
 * @property {string} clock
 * @property {string} time
 * @property {number} speed
 * @property {boolean} paused
 * @property {boolean} over
 * @property {string} board
 * @property {number[]} [taken]
 * @property {string} [report]
 */

const POLL_MILLISECONDS = 500;

let ended = false;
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

/**
 * Makes a node's children like another's. Nodes that stay keep the reader's scroll position and selection.
 * @param {Node} shown
 * @param {Node} wanted
 */
function patch(shown, wanted) {
  const present = [...shown.childNodes];
  const children = [...wanted.childNodes];
  present.slice(children.length).forEach((node) => node.remove());
  children.forEach((child, index) => {
    const node = present[index];
    if (!node) {
      shown.appendChild(child);
    } else if (node.cloneNode().isEqualNode(child.cloneNode())) {
      patch(node, child);
    } else {
      node.replaceWith(child);
    }
  });
}

/** @param {number} index of a step that has been taken, so that taking it again needs a yes */
function markTaken(index) {
  const form = element("runbook").querySelectorAll("form")[index];
  form.dataset.confirm = "This step has been taken. Take it again?";
  form.querySelector("[name=again]")?.setAttribute("value", "yes");
  form.querySelector("button")?.replaceChildren("Take again");
}

/** @param {string} report the page that is saved as incident.html */
function showEnding(report) {
  element("controls").hidden = true;
  element("download").setAttribute("href", URL.createObjectURL(new Blob([report], { type: "text/html" })));
  element("ending").hidden = false;
  element("ending").scrollIntoView({ block: "nearest" });
}

/** @param {State} state */
function show(state) {
  const board = document.createElement("template");
  board.innerHTML = state.board; // escaped by the server's html/template
  patch(element("board"), board.content);
  state.taken?.forEach(markTaken);
  element("clock").textContent = state.clock;
  element("time").textContent = state.time;
  element("pause").textContent = state.paused ? "Resume" : "Pause";
  element("toggle").setAttribute("action", state.paused ? "/resume" : "/pause");
  if (state.over) {
    ended = true;
    showPace("over", "muted");
    showEnding(state.report ?? "");
  } else if (state.paused) {
    showPace("paused", "warning");
  } else {
    showPace(`running ×${state.speed}`, "pass");
  }
}

async function refresh() {
  const question = ++asked;
  try {
    /** @type {State} */
    const state = await (await fetch("/state")).json();
    if (question > answered && !ended) {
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

// The second click of a double click presses no button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.dataset.confirm || window.confirm(form.dataset.confirm)) submit(form);
});
poll();
