// The queue of campaigns that await a verdict.

const ALERTS_PER_PAGE = 25;
const STATES = [
  ["open", "Awaiting a verdict"],
  ["fake", "Judged fake"],
  ["genuine", "Judged genuine"],
  ["all", "All"],
];

const campaignAddress = ({ item_id, start }) => address("campaign", { id: item_id, start });
const campaignLink = (alert) => itemName(alert, (name) => el("a", { href: campaignAddress(alert) }, name));

function AlertsPage({ state: asked, from, change }) {
  const [state, stateName] = STATES.find(([name]) => name === asked) ?? STATES[0];
  const offset = offsetIn(from);
  useTitle(asked ? `Alerts: ${stateName}` : "Alerts");
  const queue = useAnswer(question("alerts", { state: state === "all" ? "" : state, count: ALERTS_PER_PAGE, offset }));
  const none = state === "open" ? "No campaign awaits a verdict." : "There are no such campaigns.";
  return pageCard(
    "Alerts",
    `${ABOUT_CAMPAIGNS} Open one to see its raters and to decide.`,
    el(
      "div.controls",
      field(
        "Show",
        choice(STATES, state, (state) => change({ state, from: "" })),
      ),
    ),
    answered(queue, ({ alerts, total }) => (alerts.length ? alertTable(alerts, campaignLink) : !total && empty(none))),
    h(Pager, { offset, size: ALERTS_PER_PAGE, total: queue.data?.total, change }),
  );
}
