// The evidence of herding in each category.

function ModelsPage({ id, status }) {
  useTitle(id ? `Model of ${categoryName(id)}` : "Models");
  const draw = ({ models, total }) => [
    !total && whyNoModel(id, status),
    total > 0 && !status.fitted && el("p.note", "A refit on newer ratings is under way, so these may change."),
    total > models.length && el("p.note", `The ${models.length} largest of ${whole(total)} categories.`),
    models.toSorted((a, b) => b.corrected - a.corrected).map((model) => modelPanel(model, status.levels)),
  ];
  return [
    pageCard(
      "Models",
      "Herding is the pull of the ratings that people see on the ones that they give. Each category is tested for it.",
      id && el("p", el("a", { href: address("models") }, "Show all categories")),
    ),
    answered(useAnswer(question("models", { category: id })), draw),
  ];
}

function whyNoModel(category, status) {
  if (!status.items) return noRatings(status);
  if (!category) return empty(STILL_FITTING);
  return empty(
    `${categoryName(category)} has no model of its own. An item is scored by the model of its first category, ` +
      "and by the whole site's until a refit has seen that category's ratings. ",
    el("a", { href: address("items", { category }) }, "Show its items"),
  );
}
