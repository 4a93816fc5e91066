const dark = matchMedia("(prefers-color-scheme: dark)");
const isPhone = document.documentElement.clientWidth < 640;

// Shrinking a wide chart would make its text unreadable.
function narrow(spec) {
  if (spec.concat) spec.columns = 1;
  if (spec.width > 340) spec.width = 310;
  spec.concat?.forEach(narrow);
}

for (const source of document.querySelectorAll("script.spec")) {
  const spec = JSON.parse(source.textContent), place = source.previousElementSibling;
  const options = { renderer: "svg", actions: false };
  if (isPhone) {
    narrow(spec);
    options.config = { legend: { orient: "bottom", direction: "vertical", layout: { direction: "vertical" } } };
  }
  vegaEmbed(place, spec, options).then(({ view }) => {
    // On Back, a browser would restore the controls, but not what the chart shows.
    for (const control of place.querySelectorAll("input, select")) control.autocomplete = "off";
    if (spec.background ?? spec.config?.background) return;
    const paint = (isDark) => view.background(isDark ? "#15181c" : "white").run();
    dark.addEventListener("change", () => paint(dark.matches));
    addEventListener("beforeprint", () => paint(false));
    addEventListener("afterprint", () => paint(dark.matches));
    if (dark.matches) paint(true);
  }).catch(console.error);
}
