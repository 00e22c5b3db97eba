// One campaign: what it does to the score, who is in it, and the buttons for a verdict.

const RATINGS_PER_PAGE = 50;
const ADVICE =
  "Newcomers, and raters who are in other campaigns, suggest that it was bought or organised. Raters with a history, " +
  "after a real change to the item, suggest that it is genuine. No verdict changes the count or the raw mean.";

function CampaignPage({ id, start, from, change, status }) {
  const offset = offsetIn(from);
  const page = useAnswer(aboutItem(id, "campaign", { start, count: RATINGS_PER_PAGE, offset }));
  // Every page of ratings is of the same campaign, so its summary stays while another loads.
  const summary = useRef();
  if (page.data || page.error) summary.current = page;
  const alert = summary.current?.data?.alert;
  useTitle(`Campaign on ${alert ? nameOf(alert) : id}`);
  const ways = [
    el("a", { href: address("alerts") }, "All alerts"),
    el("a", { href: address("item", { id }) }, "The item"),
  ];
  if (!alert)
    return pageCard(
      ["Campaign on ", el("bdi", id)],
      joined(ways),
      answered(page, () => null),
    );
  return [
    pageCard(
      ["Campaign on ", el("bdi", nameOf(alert)), " ", verdictBadge(alert)],
      joined([alert.title && el("bdi", id), ...ways]),
      answered(summary.current, () => [el("p.lead", explainCampaign(alert)), campaignTiles(alert)]),
      h(Verdict, { alert }),
    ),
    h(CampaignHistory, { alert }),
    card(
      "Its ratings",
      ADVICE,
      answered(page, ({ ratings }) => ratingTable(ratings)),
      h(Pager, { offset, size: RATINGS_PER_PAGE, total: alert.count, change }),
    ),
  ];
}

function campaignTiles({ score, score_with, score_without, verdict, judged, count }) {
  const open = judged ? `it has grown: ${whole(judged)} of ${whole(count)} are judged` : "until there is a verdict";
  return el(
    "div.tiles",
    tile("Score", fixed(score), verdict ? `as it was judged ${verdict}` : open),
    tile("If genuine", fixed(score_with), "all its ratings count"),
    tile("If fake", fixed(score_without), "none of them count"),
  );
}

/** The buttons are never `disabled`, which would drop the keyboard's focus. */
function Verdict({ alert }) {
  const [last, setLast] = useState({});
  const send = async (verdict) => {
    if (last.sending) return;
    setLast({ sending: true });
    const { item_id, start, end } = alert;
    const error = await post("verdicts", { item_id, start, end, verdict }).then(
      () => null,
      (refusal) => refusal,
    );
    setLast(error ? { error } : { verdict, count: alert.count });
  };
  const button = (name, verdict, text) =>
    el(name, { onClick: () => send(verdict), "aria-disabled": Boolean(last.sending) }, text);
  const applied = last.verdict === "undo" ? !alert.judged : isJudged(alert, last);
  useEffect(() => {
    if (last.verdict && applied) setLast({ ...last, done: true });
  }, [last.verdict, applied]);
  const waiting = last.done ? "It has been changed since." : "Sent. Waiting for a worker to apply it.";
  const outcome = applied ? `Done: the score is ${fixed(alert.score)}.` : waiting;
  return [
    el(
      "div.controls",
      button("button.warn", "fake", "Fake"),
      button("button", "genuine", "Genuine"),
      button("button.plain", "undo", "Undo"),
      el("span", { role: "status" }, last.sending ? "Sending…" : last.verdict && outcome),
    ),
    last.error && el("p.problem", { role: "alert" }, `The verdict was not confirmed. ${last.error.message}`),
  ];
}

/** A campaign that has grown since the verdict is open again, though the verdict has been applied. */
function isJudged(alert, { verdict, count }) {
  return alert.verdict === verdict || (!alert.verdict && alert.judged >= count);
}

function CampaignHistory({ alert }) {
  const item = useAnswer(aboutItem(alert.item_id, "score")).data;
  const history = useAnswer(aboutItem(alert.item_id, "history"));
  const draw = (data) => (item ? historyChart(item, data, [alert]) : null);
  return card("History", "The item's raw mean as ratings came in.", answered(history, draw));
}

function ratingTable(ratings) {
  const other = (alert) => [
    el("a", { href: campaignAddress(alert) }, el("bdi", nameOf(alert))),
    alert.verdict && ` (${alert.verdict})`,
  ];
  const others = ({ campaigns, other_campaigns }) => {
    const more = other_campaigns > campaigns.length && `${whole(other_campaigns - campaigns.length)} more`;
    return other_campaigns ? joined([...campaigns.map(other), more]) : "None";
  };
  const before = ({ earlier_ratings: count }) =>
    count ? (count < 3 ? whole(count) : "3 or more") : el("span.badge.warn", "newcomer");
  const columns = [
    ["Rater", (each) => userLink(each.user_id), "name"],
    ["Rating", (each) => `${each.rating}`, "number"],
    ["When (UTC)", (each) => moment(each.timestamp), "number"],
    ["Ratings before", before, "number"],
    ["In all", (each) => whole(each.ratings), "number"],
    ["Other campaigns", others, "others"],
  ];
  return table(columns, ratings, (each) => each.user_id, { steady: false });
}
