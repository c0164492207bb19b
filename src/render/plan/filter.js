// Hides the rows that lack any of the filter's words. A style sheet can do all the rest.
const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
const rows = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".row"));
filter.addEventListener("input", () => {
  /** @type {string[]} */
  const words = filter.value.toLowerCase().split(/[\s/]+/);
  for (const row of rows) {
    /** @type {string} */
    const text = (row.textContent ?? "").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
});
