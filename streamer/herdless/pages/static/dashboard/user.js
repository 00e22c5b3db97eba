// What one user is offered, and why.

const REASONS = {
  popular: "Popular now",
  similar: "Often chosen along with their items",
  viewed: "They looked at it lately",
  again: "They have chosen it before",
  explore: "A try, to learn their taste",
  new: "New, and given a chance",
};
const OPTION = ["Option:", "what a user's taste is learned for. It is a category, or with --options item an item."];

const userLink = (id) => el("a", { href: address("user", { id }) }, el("bdi", id));

function UserPage({ id, change, status }) {
  useTitle(id ? `User ${id}` : "Users");
  const input = el("input", { key: id, name: "user", defaultValue: id, required: true, maxLength: 256 });
  const show = ({ user }) => (location.hash = address("user", { id: user.value }));
  const lookup = form("form.controls", show, field("User id", input), el("button", "Show"));
  return [
    pageCard("Users", "What one user is offered, and why.", lookup, !id && h(Examples, { status })),
    id && h(User, { id, change }),
  ];
}

function Examples({ status }) {
  return answered(useAnswer("example-users", { refresh: 60_000 }), ({ user_ids }) =>
    user_ids.length ? el("p", "For example: ", joined(user_ids.map(userLink))) : noRatings(status),
  );
}

function User({ id, change }) {
  const [list, statistics] = [useAnswer(aboutUser(id, "recommendations")), useAnswer(aboutUser(id, "statistics"))];
  // An id may really have a space at its end, so it is tried as typed first.
  const padded = list.data?.known === false && id !== id.trim();
  useLayoutEffect(() => {
    if (padded) change({ id: id.trim() });
  }, [padded]);
  return (
    !padded && answered(list, (data) => [recommendationsCard(data), data.known && answered(statistics, statisticsCard)])
  );
}

function recommendationsCard({ known, user_id, policy, options, items, titles }) {
  const named = (item_id) => ({ item_id, title: Object.hasOwn(titles, item_id) ? titles[item_id] : null });
  const why = ({ reason, because }) =>
    because ? ["Goes with ", el("bdi", nameOf(named(because)))] : (REASONS[reason] ?? reason);
  const columns = [
    ["Item", (item) => itemLink(named(item.item_id)), "name"],
    ["Why", why, "text"],
    ["Score", (item) => fixed(item.score), "number"],
    ["Expected rating", (item) => fixed(item.expected_rating), "number"],
  ];
  const option = (each) => tile(el("bdi", categoryName(each.option)), fixed(each.expected_rating), "expected rating");
  return card(
    "Recommendations",
    known
      ? `Their best options and items, under the “${policy}” policy.`
      : `No user “${user_id}” has a rating or a choice, so this is what any newcomer gets.`,
    options.length > 0 && el("div.tiles", options.map(option)),
    items.length
      ? el(
          "div",
          { key: known },
          table(columns, items, (item) => item.item_id),
        )
      : empty("There is nothing new to offer."),
    glossary([OPTION, ["Expected rating:", "what this user would probably give. The score is the same for everyone."]]),
  );
}

function statisticsCard({ ratings, choices, distortion, options }) {
  const columns = [
    ["Option", (option) => el("bdi", categoryName(option.option)), "name"],
    ["Share of choices", (option) => percent(option.frequency), "number"],
    ["Mean reward", (option) => fixed(option.reward_mean), "number"],
    ["Mean log reward", (option) => (option.log_reward_mean === null ? "–" : signed(option.log_reward_mean)), "number"],
  ];
  return card(
    "Statistics",
    `${counted(ratings, "rating")} and ${counted(choices, "choice")}. Their distortion is ${fixed(distortion)}.`,
    table(columns, options, (option) => option.option),
    glossary([
      ["Reward:", "a rating put between 0 and 1. Of five stars, one is 0.17 and five are 0.83."],
      ["Mean log reward:", "the mean of the rewards' logarithms. Nearer 0 is better, and a poor rating weighs more."],
      ["Distortion:", "above 1, the user is harsher than the crowd, and below 1 kinder."],
    ]),
  );
}
