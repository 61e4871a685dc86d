// Runs in the page after each connection. `link.py` passes the hidden control to report through, and a new tab id.
(control, newId) => {
  const POLL_MS = 250, KEY = "atres-tab";
  const viser = window.__viserMutable, send = viser.sendMessage;
  const page = (window.atresPage ??= start());

  function start() {
    // The id is stored only while the page is away, so a duplicated tab does not inherit it.
    const state = {id: sessionStorage.getItem(KEY), banner: document.createElement("div")};
    const store = () => sessionStorage.setItem(KEY, state.id), take = () => sessionStorage.removeItem(KEY);
    take();
    addEventListener("pagehide", store);
    addEventListener("pageshow", take);
    document.addEventListener("freeze", store);
    document.addEventListener("resume", take);
    state.banner.setAttribute("role", "alert");
    state.banner.textContent =
      "The server has stopped, or the connection is lost. This page reconnects as soon as it can.";
    state.banner.style.cssText =
      "position: fixed; inset: 0 0 auto; z-index: 1000; padding: .8em 1em; text-align: center;" +
      "font: 600 1rem sans-serif; color: white; background: #c92a2a";
    document.body.append(state.banner);
    return state;
  }

  const returning = page.id !== null;
  page.id ??= newId;
  let reported = null;

  function poll() {
    page.banner.hidden = viser.sendMessage === send; // viser replaces it when the socket closes
    const height = document.querySelector("canvas")?.clientHeight;
    if (page.banner.hidden && height && height !== reported) {
      const value = JSON.stringify({id: page.id, returning, height_px: (reported = height)});
      send({type: "GuiUpdateMessage", uuid: control, updates: {value}});
    }
  }

  clearInterval(page.timer);
  page.timer = setInterval(poll, POLL_MS);
  poll();
}
