const turns = [...document.querySelectorAll(".turn")];
const texts = turns.map((turn) => turn.textContent.toLowerCase());
const boxes = [...document.querySelectorAll("tbody input")];
const search = document.querySelector("[type=search]");
const fold = document.querySelector("#fold");

function filter() {
  const groups = boxes.filter((box) => box.checked).map((box) => box.value);
  const words = search.value.trim().toLowerCase();
  turns.forEach((turn, position) => {
    const isChosen = !groups.length || groups.includes(turn.dataset.group);
    turn.hidden = !(isChosen && texts[position].includes(words));
  });
  const shown = turns.filter((turn) => !turn.hidden);
  if (shown.length === 1) shown[0].open = true;
  document.querySelector("output").value = `${shown.length} of ${turns.length} shown`;
}

for (const box of boxes) {
  box.closest("tr").addEventListener("click", (event) => {
    if (!event.target.closest("label")) box.click();
  });
}
fold.addEventListener("click", () => {
  const opens = fold.textContent === "Unfold all";
  for (const turn of turns) turn.open = opens;
  fold.textContent = opens ? "Fold all" : "Unfold all";
});
document.addEventListener("input", filter);
filter();
