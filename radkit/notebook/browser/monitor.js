// The browser's half of monitor.py.

const POLL_MS = 200;

function render({ model, el }) {
  const state = element("span", "radkit-state");
  const stop = button("Stop", () => model.send("stop"));
  const show = screen(el, state, stop);
  let timer = null;

  function update() {
    const following = model.get("following");
    state.textContent = following ? "Live" : "Stopped";
    state.classList.toggle("radkit-following", following);
    stop.hidden = !following;
    show(model.get("svg"), model.get("caption"));
  }

  // The next poll waits for the answer to this one, so that none pile up behind a busy kernel.
  function pollSoon() {
    clearTimeout(timer);
    if (model.get("following")) timer = setTimeout(() => model.send("poll"), POLL_MS);
  }

  for (const name of ["svg", "caption", "following"]) model.on(`change:${name}`, update);
  model.on("msg:custom", pollSoon);
  update();
  pollSoon();
  return () => {
    model.off("msg:custom", pollSoon);
    clearTimeout(timer);
  };
}

export default { render };
