// Brings the graph, which is drawn already, to life.

// Returns a function that shows a row's operator as the chosen one.
function graphView(picture, choose) {
  const cardOf = new Map();
  for (const card of picture.querySelectorAll(".card")) {
    for (const op of card.dataset.ops.split(" ")) cardOf.set(`${card.parentNode.dataset.graph},${op}`, card);
  }
  let chosen;
  picture.onclick = (event) => {
    const card = event.target.closest(".card");
    const row = card && rows.find((row) => cardOf.get(String(row.op)) === card);
    if (row) choose(row);
  };

  const { width, height } = picture.viewBox.baseVal;
  let scale;
  function zoom(wanted) {
    scale = Math.min(Math.max(wanted, 0.05), 2);
    picture.setAttribute("width", width * scale);
    picture.setAttribute("height", height * scale);
    if (chosen) reveal(chosen);
  }
  $("#zoom-in").onclick = () => zoom(scale * 1.25);
  $("#zoom-out").onclick = () => zoom(scale / 1.25);
  zoom(Math.min(Math.max(($("#graph").clientWidth - 20) / width, 0.7), 1));

  const [plain, accuracy, cost] = data.legends;
  const has = (key) => FIELDS.some((field) => field.key === key);
  showLegend(has("status") ? accuracy : has("share") ? cost : plain);
  $("#colourings").hidden = !(has("status") && has("share"));
  $("#colourings").onchange = ({ target: { value } }) => {
    for (const head of picture.querySelectorAll("[data-cost]")) head.setAttribute("fill", head.dataset[value]);
    showLegend({ accuracy, cost }[value]);
  };

  return (row) => {
    chosen?.classList.remove("chosen");
    chosen = cardOf.get(String(row.op));
    chosen?.classList.add("chosen");
    if (chosen) reveal(chosen);
  };
}

function showLegend(entries) {
  const entry = ([colour, label]) => {
    const swatch = html("i", {});
    swatch.style.background = colour;
    return html("span", {}, swatch, label);
  };
  $("#legend").replaceChildren(...entries.map(entry));
}
