// The address holds all that a page shows, as #PAGE?NAME=VALUE, so any view can be reloaded or shared.

function address(page, parameters = {}) {
  const query = `${queryOf(parameters)}`;
  return query ? `#${page}?${query}` : `#${page}`;
}

function queryOf(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => (value ?? "") !== ""));
}

function readAddress() {
  const [page, ...query] = location.hash.slice(1).split("?");
  return { page, parameters: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/** Gives the page, its `parameters`, and `change`, which alters some of them without a new step in the history. */
function useAddress() {
  const [place, setPlace] = useState(() => ({ ...readAddress(), step: currentStep() }));
  useLayoutEffect(() => {
    const follow = () => setPlace({ ...readAddress(), step: currentStep() });
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const change = (changes) => {
    const parameters = { ...readAddress().parameters, ...changes };
    history.replaceState(history.state, "", address(place.page, parameters));
    setPlace({ ...place, parameters });
  };
  return { ...place, change };
}

/** A name for this step of the history, which outlives a reload. */
function currentStep() {
  if (!history.state) history.replaceState({ step: Math.random().toString(36).slice(2) }, "");
  return history.state.step;
}

/**
 * Coming back to a step finds it scrolled as it was left, with the focus on the link that led away. A new step starts
 * at the top of `main`. The browser cannot do this itself, as a page is short until its answers arrive.
 */
function useReturnToPlace(step, main) {
  const loaded = useRef(false);
  useLayoutEffect(() => {
    history.scrollRestoration = "manual";
    const name = `place ${step}`;
    let wanted = JSON.parse(sessionStorage.getItem(name));
    const restore = () => {
      if (!wanted) return;
      const link = [...main.current.querySelectorAll("a")].find((each) => each.hash === wanted.link);
      link?.focus({ preventScroll: true });
      scrollTo(0, wanted.top);
      if (scrollY >= wanted.top - 1 && (link || !wanted.link)) wanted = null;
    };
    const save = ({ target }) => {
      if (wanted || history.state?.step !== step) return;
      sessionStorage.setItem(name, JSON.stringify({ top: scrollY, link: target.closest?.("main a")?.hash }));
    };
    scrollTo(0, 0);
    if (loaded.current) main.current.focus({ preventScroll: true });
    loaded.current = true;

    const [growth, stop] = [new ResizeObserver(restore), new AbortController()];
    const listen = (events, listener) =>
      events.forEach((on) => addEventListener(on, listener, { signal: stop.signal }));
    growth.observe(main.current);
    listen(["scroll", "click"], save);
    listen(["wheel", "pointerdown", "keydown"], () => (wanted = null));
    return () => {
      growth.disconnect();
      stop.abort();
    };
  }, [step]);
}

function useTitle(title) {
  useLayoutEffect(() => {
    document.title = `${title} · herdless`;
  }, [title]);
}
