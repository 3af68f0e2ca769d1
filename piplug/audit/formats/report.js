const form = document.querySelector("form");
const plugins = [...document.querySelectorAll("tbody")].map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
  facets: element.dataset.facets.split("|"),
}));

function filter() {
  const words = form.querySelector("input").value.toLowerCase().split(/\s+/);
  const facets = [...form.querySelectorAll("select")].map((select) => select.value).filter(Boolean);
  let shown = 0;
  for (const plugin of plugins) {
    const matches =
      words.every((word) => plugin.text.includes(word)) && facets.every((facet) => plugin.facets.includes(facet));
    plugin.element.hidden = !matches;
    shown += matches;
  }
  form.querySelector("output").textContent = `${shown} of ${plugins.length}`;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
document.querySelector("table").addEventListener("click", (event) => {
  const plugin = event.target.closest("tbody > tr:first-child")?.parentElement;
  plugin?.querySelector("button").setAttribute("aria-expanded", plugin.classList.toggle("open"));
});
document.body.classList.add("scripted");
filter();
