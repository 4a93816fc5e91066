// In a notebook's frame, a plain link to a section would load the notebook's own page.
for (const link of window === top ? [] : document.querySelectorAll("a[href^='#']")) {
  link.onclick = (event) => {
    event.preventDefault();
    document.getElementById(link.hash.slice(1)).scrollIntoView();
  };
}

// A search box for each long table, and a click on a heading sorts by it.
for (const listing of document.querySelectorAll(".listing")) {
  const body = listing.querySelector("tbody"), rows = [...body.rows];
  const headings = [...listing.querySelectorAll("th")];
  headings.forEach((heading, column) => {
    const button = Object.assign(document.createElement("button"), { ariaLabel: `Sort by ${heading.textContent}` });
    heading.append(button);
    button.onclick = () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const collator = new Intl.Collator(undefined, { numeric: true });
      rows.sort(({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
        a.dataset.value === undefined
          ? sign * collator.compare(a.textContent, b.textContent)
          : isNaN(a.dataset.value) - isNaN(b.dataset.value) || sign * (a.dataset.value - b.dataset.value));
      for (const row of rows) body.append(row);
    };
  });
  if (rows.length > 8) {
    const box = Object.assign(document.createElement("input"), { type: "search", placeholder: "Search", ariaLabel: "Search the table", autocomplete: "off" });
    box.oninput = () => {
      for (const row of rows) {
        const names = [...row.querySelectorAll("td:not(.number)")].map((cell) => cell.textContent);
        row.hidden = !names.join(" ").toLowerCase().includes(box.value.toLowerCase());
      }
    };
    listing.prepend(box);
  }
}
