// Numbers and findings in plain words.

const NOTICEABLE = 0.005; // Anything smaller would print as 0.00.

const fixed = (value) => value?.toFixed(2) ?? "–";
const signed = (value) => (Math.abs(value) < NOTICEABLE ? "0.00" : (value < 0 ? "−" : "+") + fixed(Math.abs(value)));
const whole = (value) => Math.round(value).toLocaleString("en");
const percent = (share) => `${whole(100 * share)}%`;
const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;
const nameOf = (item) => item.title || item.item_id;
const moment = (iso) => `${iso.slice(0, 10)} ${iso.slice(11, 16)}`;
const period = ({ start, end }) => [...new Set([start, end].map(moment))].join(" to ");
const categoryName = (name) => (name === "default" ? "Uncategorised" : name);
const categoriesOf = (item) => (item.category === "default" ? "" : item.category.replaceAll("|", ", "));

/** The steps from raw mean to score, rounded so that they add up as shown. */
function adjustments(item) {
  const shown = (name) => Number(fixed(item[name]));
  const [campaign, herding] = [shown("campaign_adjustment"), shown("herding_adjustment")];
  return { campaign, herding, prior: shown("score") - shown("raw_mean") - campaign - herding };
}

/** The paper's estimators assume herding, and where the others have a prior they have a penalty. */
const isPapers = (model) => model.startsWith("heard-");

/** One sentence for a seller. `model` is the name of the score model. */
function explainScore(item, model) {
  if (!item.count) return `It has no ratings yet, so it scores ${fixed(item.score)}, as is usual in its category.`;
  const { campaign, herding, prior } = adjustments(item);
  const ratings = item.count === 1 ? "Its one rating is" : `Its ${whole(item.count)} ratings average`;
  const average = `${ratings} ${fixed(item.raw_mean)}`;
  const swayed = isPapers(model) ? "are assumed to have" : "seem to have";
  const reasons = [
    [campaign, `because a campaign of ${campaign < 0 ? "high" : "low"} ratings is held back`],
    [herding, `because earlier ratings ${swayed} swayed later raters ${herding < 0 ? "upward" : "downward"}`],
    [
      prior,
      isPapers(model) ? "because this model pulls every score toward mid-scale" : "to allow for luck in who rated it",
    ],
  ]
    .filter(([size]) => Math.abs(size) >= NOTICEABLE)
    .map(([size, why]) => `${fixed(Math.abs(size))} ${size < 0 ? "lower" : "higher"} ${why}`);
  if (!reasons.length) return `${average}, and that is its score too.`;
  return `${average}, and it scores ${fixed(item.score)}: ${reasons.join(", and ")}.`;
}

const ABOUT_HERDING = "Herding is the pull of the ratings that people see on the ones that they give.";
const ABOUT_CAMPAIGNS =
  "A campaign is a run of very low or very high ratings that is unlike its item's history. " +
  "It may be bought, or real news.";

function explainCampaign({ count, mean, newcomers, ...alert }) {
  const first = newcomers ? `${whole(newcomers)} of them came from newcomers, who` : "None came from a newcomer, who";
  const run = `${counted(count, "rating")} that average ${fixed(mean)}, ${period(alert)} UTC.`;
  return `${run} ${first} had rated nothing before.`;
}

function explainForecast(forecast, levels) {
  const after =
    `${fixed(forecast.mean_after)} (90% likely between ${fixed(forecast.mean_after_low)} ` +
    `and ${fixed(forecast.mean_after_high)})`;
  const more = counted(forecast.next, "more rating");
  if (!forecast.without) return `After ${more} its average should be ${after}.`;
  const added = forecast.injected.flatMap((count, level) =>
    count ? `${counted(count, "rating")} of ${levels[level]}` : [],
  );
  const fading =
    forecast.half_life === null
      ? " The effect never halves."
      : forecast.half_life > 0
        ? ` The effect halves in about ${counted(forecast.half_life, "rating")}.`
        : "";
  const [from, to] = [forecast.raw_mean, forecast.mean_injected].map(fixed);
  const jump = from === to ? `leave its average at ${to} for now` : `move its average from ${from} to ${to} at once`;
  return (
    `Adding ${added.join(" and ")} would ${jump}. After ${more} it would be ${after}, against ` +
    `${fixed(forecast.without.mean_after)} without them.${fading}`
  );
}

/** Which items a list of corrections leaves out. */
function explainSelection(order, least) {
  const undone =
    order.endsWith("rated") && "whose correction for herding is not mostly cancelled by the other adjustments";
  const rules = [least > 1 && `with ${least} ratings or more`, undone].filter(Boolean);
  return rules.length ? `Only items ${rules.join(", ")}.` : "";
}
