// Brings the graph, which is drawn already, to life.

const MANY_CARDS = 400;

// Returns a function that shows a row's operator as the chosen one.
function graphView(picture, choose) {
  const cardOf = new Map();
  const cards = picture.querySelectorAll(".card");
  if (cards.length > MANY_CARDS) showTextOnlyNearby(picture, cards);
  for (const card of cards) {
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

// Laying out the text of thousands of cards would take seconds.
function showTextOnlyNearby(picture, cards) {
  picture.classList.add("large");
  const update = (changes) => changes.forEach((card) => card.target.classList.toggle("near", card.isIntersecting));
  const observer = new IntersectionObserver(update, { root: $("#graph"), rootMargin: "100%" });
  cards.forEach((card) => observer.observe(card));
}

function showLegend(entries) {
  const entry = ([colour, label]) => {
    const swatch = html("i", {});
    swatch.style.background = colour;
    return html("span", {}, swatch, label);
  };
  $("#legend").replaceChildren(...entries.map(entry));
}
