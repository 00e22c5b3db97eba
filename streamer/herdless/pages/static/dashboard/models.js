// The evidence of herding in each category.

function ModelsPage({ id, status }) {
  useTitle(id ? `Model of ${categoryName(id)}` : "Models");
  const answer = useAnswer(question("models", { category: id }));
  const link = ({ category }, name) => el("a", { href: address("models", { id: category }) }, name);
  const draw = ({ models, total }) => [
    !total && whyNoModel(id, status),
    total > models.length && el("p.note", `The ${models.length} largest of ${whole(total)} categories.`),
    id ? models.map((model) => modelPanel(model, status.levels)) : evidenceByCategory(models, status.levels, link),
    total > 0 && !status.fitted && el("p.note", "A refit on newer ratings is under way, so these may change."),
  ];
  return [
    pageCard(
      "Models",
      ABOUT_HERDING,
      answer.data?.total > 0 && [el("p.lead", status.herding.headline), conclusionDetails(status.herding)],
      id && el("p", el("a", { href: address("models") }, "Show all categories")),
    ),
    answered(answer, draw),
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
