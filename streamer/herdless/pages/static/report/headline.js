// What the report may claim: how sure it is of herding, by which design, and what would settle it.

const ANSWERS = {
  yes: "Raters here are swayed by the ratings that they see",
  probably: "Raters here are probably swayed by the ratings that they see",
  no: "There is no herding here to speak of",
  "cannot tell": "These ratings cannot tell whether raters sway each other",
};
const OTHER_MODELS = {
  img: "Its score is the raw mean.",
  bayesian: "Its score only allows for how few ratings an item has.",
};
const PAPERS_MODEL = "It also pulls every score toward the middle of the scale, most of all where ratings are few.";
const EXPERIMENT = "An experiment that hides the ratings from some raters would settle it.";

function headline(found) {
  const { conclusion, model, items } = found;
  if (!items) return el("div.headline", el("h1", "No item has a score"), el("p.lead", "Every rating was withdrawn."));
  if (model !== "heard") {
    const claim = found.corrected ? "assumes herding, and does not test for it" : "does not look for herding here";
    const lead = `${OTHER_MODELS[model] ?? PAPERS_MODEL} Leave out --model to test for herding.`;
    return el("div.headline", el("h1", `The model ${model} ${claim}`), el("p.lead", lead), whatWasCounted(found));
  }
  const settled = ["yes", "no"].includes(conclusion.answer);
  return el(
    "div.headline",
    el("h1", ANSWERS[conclusion.answer]),
    el("p.lead", `${conclusion.headline} ${whatWasCorrected(found)}`),
    conclusionDetails(conclusion),
    !settled && !conclusion.blind_ratings_needed && el("p", EXPERIMENT),
    whatWasCounted(found),
  );
}

function whatWasCorrected({ corrected, categories, conclusion }) {
  if (!corrected) return "No score is corrected for herding.";
  const where = categories > 1 ? ` in ${whole(corrected)} of ${whole(categories)} categories` : "";
  return `Scores${where} are corrected for it${conclusion.answer === "yes" ? "" : ", as far as the evidence goes"}.`;
}

function whatWasCounted({ rows, ratings }) {
  const gone =
    ` The file gave ${counted(rows, "row")}, but only a rater's latest rating of an item counts, ` +
    "and none that was withdrawn.";
  return el(
    "p.note",
    `${ABOUT_HERDING} A rating is blind if the site hid the others from its rater. `,
    `Scores use all ${counted(ratings, "rating")}.${rows > ratings ? gone : ""} `,
    "Tests and models may use fewer, as they sample a large site's items and cut the longest histories short.",
  );
}

/** The title of a list of corrections says that herding did it only if that is known. */
function correctionTitle(order, { conclusion, model }) {
  if (conclusion.answer === "yes") return `Most ${order} through herding`;
  if (conclusion.answer === "probably") return `Probably ${order} through herding`;
  return `Marked ${order === "overrated" ? "down" : "up"} for ${isPapers(model) ? "assumed" : "possible"} herding`;
}
