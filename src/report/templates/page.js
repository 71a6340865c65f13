for (const log of document.querySelectorAll(".log")) {
  const [search, kind, tally, more] = ["input", "select", "output", "button"].map((it) => log.querySelector(it));
  const rows = Array.from(log.querySelectorAll("tbody tr"), (row) => ({ row, text: row.textContent.toLowerCase(), kind: row.cells[1].textContent }));
  const page = Number(more.dataset.page);
  let most = page;
  const show = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    let found = 0;
    for (const it of rows) {
      const matches = (!kind.value || it.kind === kind.value) && words.every((word) => it.text.includes(word));
      const hidden = !matches || ++found > most;
      if (it.row.hidden !== hidden) it.row.hidden = hidden;
    }
    tally.value = found > most ? `The first ${most} of ${found}` : `${found} of ${rows.length}`;
    more.hidden = found <= most;
  };
  log.oninput = () => { most = page; show(); };
  more.onclick = () => { most *= 3; show(); };
  show();
}

for (const map of document.querySelectorAll(".map")) {
  map.oninput = () => map.classList.toggle("memory", map.elements.resource.value === "memory");
}

for (const figure of document.querySelectorAll("figure")) {
  const [steps, ...lines] = figure.dataset.readings.split("|").map((line) => line.split(","));
  const [plot, pointer, reading] = ["svg", ".pointer", "output"].map((it) => figure.querySelector(it));
  plot.onpointermove = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    const share = Math.min(Math.max((clientX - left) / width, 0), 0.9999);
    const at = Math.floor(share * steps.length);
    pointer.setAttribute("d", `M${1000 * share} 0V1000`);
    reading.value = `${steps[at]}: ${lines.map((line) => line[at]).join(" · ")}`;
  };
  plot.onpointerleave = () => { pointer.removeAttribute("d"); reading.value = ""; };
}
