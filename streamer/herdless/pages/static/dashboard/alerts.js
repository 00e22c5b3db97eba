// The queue of campaigns.

function AlertsPage() {
  useTitle("Alerts");
  const draw = ({ alerts }) => (alerts.length ? alertTable(alerts, itemLink) : empty("No bursts have been found."));
  return pageCard("Alerts", ABOUT_BURSTS, answered(useAnswer(question("alerts", { count: 100 })), draw));
}
