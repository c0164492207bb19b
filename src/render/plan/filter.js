// Narrows the list of workloads to those that the controls ask for, and counts them.
const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const pickers = ["namespace", "pool", "finding"].map(byId);
const poolNames = new Map([...byId("pool").querySelectorAll("option")].map((pool) => [pool.value, pool.text]));
/** Puts a space before each word, so that "ci" finds "ci-runner" and not "pricing". */
const words = (/** @type {string} */ text) => " " + text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();
const rows = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".row"))].map((row) => {
  const pools = (row.dataset.pool ?? "").split(" ").filter(Boolean).map((pool) => poolNames.get(pool));
  return { row, text: words([...[...row.children].map((cell) => cell.textContent), ...pools].join(" ")) };
});

function narrow() {
  const sought = byId("filter").value.split(/[\s/]+/).map(words);
  const skipped = byId("show-trouble").checked ? "calm" : byId("show-affected").checked ? "unchanged" : "";
  let matching = 0;
  let shown = 0;
  for (const { row, text } of rows) {
    const isPicked = pickers.every(({ id, value }) => !value || row.dataset[id]?.split(" ").includes(value));
    row.hidden = !isPicked || !sought.every((word) => text.includes(word));
    matching += Number(!row.hidden);
    shown += Number(!row.hidden && !row.classList.contains(skipped));
  }
  const more = matching > shown ? ` Choose All to see ${matching - shown} more.` : "";
  byId("count").textContent = `Showing ${shown} of ${rows.length}.${more}`;
  byId("empty").hidden = shown > 0;
}

/** Lists the workloads of one finding, or all of them. */
function list(/** @type {string} */ finding) {
  [...pickers, byId("filter")].forEach((control) => (control.value = ""));
  byId("finding").value = finding;
  byId("show-all").checked = true;
  narrow();
  byId("workloads").scrollIntoView();
}

addEventListener("input", narrow);
addEventListener("change", narrow);
// After Back, the browser has refilled the controls by now, and sends no event for that.
addEventListener("pageshow", narrow);
addEventListener("click", ({ target }) => {
  const { id, dataset } = /** @type {HTMLElement} */ (target);
  if (id === "clear" || dataset.list) list(dataset.list ?? "");
  if (dataset.see) {
    const finding = byId(`finding-${dataset.see}`);
    finding.closest("details")?.setAttribute("open", "");
    finding.scrollIntoView();
  }
});
narrow();
